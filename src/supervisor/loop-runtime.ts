/** The inside of a loop: it turns the host's calls into records, and knows the loop's model and its end. */
import { Batch } from "../conversation/batch.js";
import type { Conversation } from "../conversation/conversation.js";
import { diff, type Difference } from "../conversation/diff.js";
import type { Entry } from "../conversation/history.js";
import { HostHistory, type OriginOf } from "../conversation/host-history.js";
import type { Meter } from "../conversation/meter.js";
import type { View } from "../conversation/view.js";
import { AdmissionError, type HustleError } from "../errors.js";
import { recallToolOf, type CompactionEvents } from "../facilities/compaction/compact.js";
import { Compactor } from "../facilities/compaction/compactor.js";
import type { CompactionSettings } from "../facilities/compaction/options.js";
import { conversationOf, type FacilityLoop, type FacilitySession } from "../facilities/facility.js";
import { Recall } from "../facilities/recall/recall.js";
import { nameOfModel, type Model } from "../inference/model.js";
import type { JournalRecord, LoopOpened } from "../journal/records.js";
import type { JournalWriter } from "../journal/writer.js";
import { ignore, MESSAGES_PER_TURN } from "../support/async.js";
import { sameData } from "../support/data.js";
import { Activity } from "./activity.js";
import { Calibration } from "./calibration.js";
import type { CloseHooks } from "./close-hooks.js";
import type { LoopDefinition, ModelSource } from "./rig-options.js";
import { WriteQueue } from "./write-queue.js";

/** All that a loop knows of its session. */
export interface LoopSession {
  readonly scope: FacilitySession<CompactionEvents>;
  readonly journal: JournalWriter;
  readonly activity: Activity;
  readonly compaction: CompactionSettings;
  readonly closeHooks: CloseHooks;
  refusal(): HustleError | undefined;
  loadWholeHistory(loopId: string): Promise<void>;
  readHistory(loopId: string, known: readonly Entry[]): Promise<readonly Entry[]>;
  onMessages(loop: FacilityLoop): void;
}

export interface SyncOptions<Result> {
  readonly originOf: OriginOf;
  /** False for a later step of one call, whose history cannot hold an edit by the user. */
  readonly mayTakeBack: boolean;
  /** Runs before anything is written, and may refuse by throwing. */
  check(difference: Difference): void;
  /** Runs on the conversation exactly as this history left it. */
  read(difference: Difference): Result;
}

export class LoopRuntime implements FacilityLoop {
  readonly opened: LoopOpened;
  readonly root: LoopRuntime;
  readonly compactor: Compactor;
  definition: LoopDefinition;
  /** The host's call that began last. Any other has been overtaken. */
  latestCall: object | undefined;
  /** The framework's thread that this loop serves. */
  thread: string | undefined;
  readonly #session: LoopSession;
  readonly #activity: Activity;
  readonly #queue: WriteQueue;
  readonly #calibration: Calibration = new Calibration(this);
  /** The view that `context()` gave last, which the host's model is answering, until usage and reply have come. */
  #uncounted: View | undefined;
  #unanswered: View | undefined;
  #isStoringCompaction = false;
  #recall: Recall | undefined;
  #closed: Promise<void> | undefined;

  constructor(session: LoopSession, opened: LoopOpened, definition: LoopDefinition, root?: LoopRuntime) {
    this.#session = session;
    this.#activity = new Activity(session.activity);
    this.#queue = new WriteQueue(session.journal);
    this.opened = opened;
    this.definition = definition;
    this.root = root ?? this;
    this.compactor = new Compactor({ session: session.scope, loop: this, options: session.compaction });
  }

  get id(): string {
    return this.opened.loopId;
  }

  get contextWindow(): number {
    return this.definition.contextWindow;
  }

  get conversation(): Conversation {
    return conversationOf(this.#session.scope, this.id);
  }

  get fixedModel(): Model | undefined {
    return typeof this.definition.model === "function" ? undefined : this.definition.model;
  }

  get modelName(): string {
    const { model } = this.definition;
    return typeof model === "function" ? "function" : nameOfModel(model);
  }

  get meter(): Meter {
    return this.#calibration.meter;
  }

  get tokens(): number {
    return this.meter.count(this.conversation.view.tokens);
  }

  get recall(): Recall {
    return (this.#recall ??= new Recall({
      entries: (known) => this.settled().then(() => this.#session.readHistory(this.id, known)),
      toolName: () => recallToolOf(this.compactor.agent, this.conversation.compaction),
    }));
  }

  get isChangingWords(): boolean {
    return this.#queue.isChangingWords;
  }

  resolveModel(): unknown {
    const { model } = this.definition;
    const { state, owner } = this.#session.scope;
    return typeof model === "function" ? model({ sessionId: state.sessionId, owner }) : model;
  }

  setModel(model: ModelSource, contextWindow: number): void {
    if (model !== this.definition.model) this.compactor.forgetFailures();
    this.definition = { ...this.definition, model, contextWindow };
  }

  settled(): Promise<void> {
    return this.#queue.settled();
  }

  write(records: readonly JournalRecord[], changesWords = false): Promise<void> {
    const written = this.#queue.add({ records }, changesWords);
    if (records[0]?.type !== "Compaction") return written;
    this.#isStoringCompaction = true;
    return written.finally(() => (this.#isStoringCompaction = false));
  }

  track<T>(operation: Promise<T>): Promise<T> {
    return this.#activity.track(operation);
  }

  /** Runs one call of the host's, unless the loop or its session takes no more. */
  async operate<T>(call: () => Promise<T>): Promise<T> {
    this.requireOpen();
    return this.track(call());
  }

  requireOpen(): void {
    const refusal = this.#session.refusal();
    if (refusal) throw refusal;
    if (this.#closed) throw new AdmissionError("closed", `The loop "${this.opened.name}" is closed`);
  }

  async append(messages: readonly unknown[], originOf: OriginOf): Promise<void> {
    const host = new HostHistory(messages, originOf);
    const batch = this.#startBatch({});
    if (messages.length <= MESSAGES_PER_TURN) {
      for (const index of messages.keys()) batch.add(host, index);
      await this.#queue.add(batch, batch.holds("user") || batch.holds("tool"));
    } else {
      await this.#queue.exclusive((write) =>
        batch.addInTurns(host, messages.keys()).then(() => write(batch)),
      );
    }
    this.#afterWriting(batch);
  }

  sync<Result>(history: readonly unknown[], options: SyncOptions<Result>): Promise<Result> {
    return this.#queue.exclusive(async (write) => {
      await this.#session.loadWholeHistory(this.id);
      const batch = this.#startBatch({ synced: true });
      const host = new HostHistory(history, options.originOf);
      const difference = await diff(this.conversation, host, batch, options.mayTakeBack);
      options.check(difference);
      await write(batch);
      this.#afterWriting(batch);
      return options.read(difference);
    });
  }

  hasUsedApproval(key: string): boolean {
    return this.#session.scope.state.usedApprovals.has(key);
  }

  /** Resolves to false if this approval has been used before. */
  useApproval(key: string): Promise<boolean> {
    return this.#queue.exclusive(async (write) => {
      if (this.hasUsedApproval(key)) return false;
      await write({ records: [{ type: "ApprovalUsed", key }] });
      return true;
    });
  }

  /** Notes that the host's model is about to be sent `view`. */
  show(view: View): View {
    this.#uncounted = view;
    this.#unanswered = view;
    return view;
  }

  reportInputTokens(reported: number, view = this.#uncounted ?? this.conversation.view): void {
    this.#uncounted = undefined;
    if (!this.#session.refusal()) this.#calibration.report(reported, view);
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  #startBatch(marks: { synced?: true }): Batch {
    const view = this.#unanswered;
    const isOutdated =
      view && (this.#isStoringCompaction || !sameData(view.compaction, this.conversation.compaction));
    return new Batch({ loopId: this.id, ...marks, ...(isOutdated && { outdatedView: true }) });
  }

  #afterWriting(batch: Batch): void {
    if (batch.holds("assistant")) this.#unanswered = undefined;
    this.#session.onMessages(this);
  }

  async #close(): Promise<void> {
    // A session that takes no more calls closes its loops itself, when it shuts down.
    if (this.#session.refusal()) return;
    const { activity, closeHooks, scope } = this.#session;
    await activity.track(this.#recordClosing());
    await closeHooks.call(this.id, (error) => scope.reportFault(error));
  }

  /** A root loop stays in the journal as it is, so that closing one can never lose a conversation. */
  async #recordClosing(): Promise<void> {
    await this.#activity.idle();
    if (this.root !== this) await this.write([{ type: "LoopClosed", loopId: this.id }]).catch(ignore);
  }
}
