import { AdmissionError, FaultError, messageOf } from "../errors.js";
import { Compactor } from "../facilities/compaction/compactor.js";
import { Meter } from "../facilities/compaction/meter.js";
import type { FacilityLoop } from "../facilities/facility.js";
import { makeTitle, TITLE } from "../facilities/title/title.js";
import { Conversation } from "../journal/conversation.js";
import type { LoopOpened } from "../journal/records.js";
import { recall } from "../journal/replay.js";
import { ignore, within } from "../support/async.js";
import type { Message } from "../transcript/message.js";
import { Activity } from "./activity.js";
import { Feed } from "./feed.js";
import { Loop } from "./loop.js";
import { MessageRecords, type OriginOf } from "./message-records.js";
import type { LoopDefinition, ModelSource } from "./rig-options.js";
import type { Supervisor } from "./supervisor.js";

/** Stands in until the loop's own record is durable, and after a spawned loop has closed. */
const NO_CONVERSATION = new Conversation();

/** The inside of a loop: its conversation, its model, its compactor and its end. */
export class LoopRuntime implements FacilityLoop {
  readonly handle = new Loop(this);
  readonly opened: LoopOpened;
  readonly root: LoopRuntime;
  definition: LoopDefinition;
  readonly #supervisor: Supervisor;
  readonly #activity: Activity;
  readonly #feed: Feed;
  #compaction: { compactor: Compactor; meter: Meter } | undefined;
  /** The view that the host took last, which is what its model is now answering. */
  #shown: { tokens: number; summaryVersion: number } | undefined;
  #closed: Promise<void> | undefined;
  #tornDown: Promise<void> | undefined;

  constructor(supervisor: Supervisor, opened: LoopOpened, definition: LoopDefinition, root?: LoopRuntime) {
    this.#supervisor = supervisor;
    this.#activity = new Activity(supervisor.activity);
    this.#feed = new Feed(supervisor.journal);
    this.opened = opened;
    this.definition = definition;
    this.root = root ?? this;
  }

  get id(): string {
    return this.opened.loopId;
  }

  get contextWindow(): number {
    return this.definition.contextWindow;
  }

  get conversation(): Conversation {
    return this.#supervisor.state.loops.get(this.id)?.conversation ?? NO_CONVERSATION;
  }

  get modelIdentity(): object {
    return typeof this.definition.model === "function" ? this : this.definition.model;
  }

  get pending(): Promise<void> | undefined {
    return this.#feed.pending;
  }

  get pendingWords(): Promise<void> | undefined {
    return this.#feed.pendingWords;
  }

  get compactor(): Compactor {
    return this.#compactionParts().compactor;
  }

  resolveModel(): unknown {
    const { model } = this.definition;
    const { sessionId, owner } = this.#supervisor;
    return typeof model === "function" ? model({ sessionId, owner }) : model;
  }

  setModel(model: ModelSource, contextWindow: number): void {
    this.definition = { ...this.definition, model, contextWindow };
    // Another model counts tokens in another way.
    this.#compaction?.meter.calibrate(1, 1);
  }

  track<T>(operation: Promise<T>): Promise<T> {
    return this.#activity.track(operation);
  }

  /** Runs one call of the host's, unless the loop or its session takes no more. */
  operate<T>(call: () => Promise<T>): Promise<T> {
    try {
      this.requireOpen();
      return this.track(call());
    } catch (error) {
      return Promise.reject(error);
    }
  }

  requireOpen(): void {
    const { refusal } = this.#supervisor;
    if (refusal) throw refusal;
    if (this.#closed) throw new AdmissionError("closed", `The loop "${this.opened.name}" is closed`);
  }

  showView(): Message[] {
    const { view, summaryVersion } = this.conversation;
    this.#shown = { tokens: view.tokens, summaryVersion };
    return view.messages;
  }

  reportInputTokens(tokens: number): void {
    this.#compactionParts().meter.calibrate(this.#shown?.tokens ?? this.conversation.view.tokens, tokens);
  }

  /** For a new loop. */
  recordOpening(): Promise<void> {
    return this.#feed.write({ records: [this.opened], bytes: 0, hasUserMessage: false });
  }

  async append(messages: readonly unknown[], originOf: OriginOf): Promise<void> {
    const batch = this.#startBatch(false);
    for (let index = 0; index < messages.length; index++) batch.add(messages[index], index, originOf);
    await this.#feed.write(batch);
    this.#titleOnce();
  }

  async sync(history: readonly unknown[], originOf: OriginOf): Promise<void> {
    await this.#feed.writeWhenSettled(async () => {
      this.conversation.keepsHistory = true;
      if (this.conversation.base > 0) {
        await recall(this.#supervisor.rig.store, this.#supervisor.state, this.id);
      }
      const batch = this.#startBatch(true);
      batch.addDifference(this.conversation, history, originOf);
      return batch;
    });
    this.#titleOnce();
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#supervisor.refusal ? Promise.resolve() : this.#close());
  }

  /** Calls `onClose`, once. Never fails. */
  tearDown(): Promise<void> | undefined {
    return this.definition.onClose && (this.#tornDown ??= this.#callOnClose());
  }

  #compactionParts() {
    if (this.#compaction) return this.#compaction;
    const meter = new Meter();
    const compactor = new Compactor({
      session: this.#supervisor,
      loop: this,
      options: this.#supervisor.rig.compaction,
      meter,
    });
    return (this.#compaction = { compactor, meter });
  }

  #startBatch(synced: boolean): MessageRecords {
    const outdatedView =
      this.#shown !== undefined && this.#shown.summaryVersion !== this.conversation.summaryVersion;
    return new MessageRecords({
      loopId: this.id,
      ...(synced && { synced }),
      ...(outdatedView && { outdatedView }),
    });
  }

  #titleOnce(): void {
    const supervisor = this.#supervisor;
    const spec = supervisor.specs.get(TITLE);
    if (!spec || this.root !== this || supervisor.hasBegunTitle || supervisor.state.title) return;
    const first = this.conversation.userWords.find(({ text }) => /\S/.test(text));
    if (!first) return;
    supervisor.hasBegunTitle = true;
    void this.track(makeTitle(supervisor, spec, this, first.text));
  }

  async #close(): Promise<void> {
    const { loops, journal } = this.#supervisor;
    await this.#activity.settled;
    // A root loop stays in the journal as it is, so that closing one can never lose a conversation.
    const isSpawned = this.root !== this;
    if (isSpawned && !this.#supervisor.refusal) {
      await journal.write([{ type: "LoopClosed", loopId: this.id }]).catch(ignore);
    }
    await this.tearDown();
    if (isSpawned) loops.splice(loops.indexOf(this), 1);
  }

  async #callOnClose(): Promise<void> {
    const { sessionId, limits } = this.#supervisor;
    const { loopId, name } = this.opened;
    try {
      const closing = Promise.resolve().then(() => this.definition.onClose?.({ sessionId, loopId, name }));
      await within(
        limits.finalizationTimeoutMs,
        closing,
        () => new Error("it outlasted finalizationTimeoutMs"),
      );
    } catch (error) {
      this.#supervisor.reportFault(
        new FaultError("hook", `onClose of loop "${name}" failed: ${messageOf(error)}`, error),
      );
    }
  }
}
