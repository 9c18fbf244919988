/**
 * One call of the host's: a request to its agent, over all its steps. At each step it hands its history over and
 * gets a plan for that very array. A loop follows one call at a time, so a call that begins overtakes the one
 * before, which can still finish a reply but can store nothing more and run no tool.
 */
import type { Difference } from "../conversation/diff.js";
import type { OriginOf } from "../conversation/host-history.js";
import type { Places, Step, View } from "../conversation/view.js";
import { aborted, AdmissionError } from "../errors.js";
import type { Repeatable } from "../facilities/compaction/agent-request.js";
import { isContextOverflow } from "../inference/overflow.js";
import { traitsOf } from "../inference/providers.js";
import type { Usage } from "../inference/usage.js";
import type { LoopRuntime } from "./loop-runtime.js";

export interface CallSetup {
  readonly originOf: OriginOf;
  /** Runs before the call's first write, with the call that it would overtake. It may refuse by throwing. */
  readonly beforeOvertaking?: (previous: Call, difference: Difference) => void;
}

interface Handover {
  readonly places: Places;
  readonly length: number;
  readonly rewinds: number;
  view: View;
}

export class Call {
  /** The tool calls that may be running, by id. */
  readonly toolsAtWork = new Set<string>();
  readonly #loop: LoopRuntime;
  readonly #options: CallSetup;
  #hasBegun = false;
  #sent: Handover | undefined;
  #sentAt = 0;

  constructor(loop: LoopRuntime, options: CallSetup) {
    this.#loop = loop;
    this.#options = options;
  }

  get loopId(): string {
    return this.#loop.id;
  }

  get isOvertaken(): boolean {
    return this.#hasBegun && this.#loop.latestCall !== this;
  }

  requireLatest(): void {
    if (!this.isOvertaken) return;
    throw new AdmissionError(
      "overtaken",
      `A newer call has taken over the loop "${this.#loop.opened.name}", so this one stops. ` +
        "Calls that are to run side by side each need a session, or a loop from session.spawnLoop()",
    );
  }

  async store(history: readonly unknown[]): Promise<void> {
    await this.#loop.operate(() => this.#handOver(history));
  }

  /** For a reply. That of an overtaken call still reaches its own caller. */
  async storeUnlessOvertaken(history: readonly unknown[]): Promise<void> {
    try {
      await this.store(history);
    } catch (error) {
      if (!this.isOvertaken) throw error;
    }
  }

  /** Stores the history, compacts if that is due, and says what to send. */
  plan(history: readonly unknown[], signal: AbortSignal | undefined): Promise<Step[]> {
    return this.#loop.operate(async () => {
      if (signal?.aborted) throw aborted(signal);
      this.toolsAtWork.clear();
      const handover = await this.#handOver(history);
      if (this.#loop.compactor.isDue(handover.view)) {
        this.requireLatest();
        await this.#loop.compactor.keepWithinWindow(signal);
        this.#lookAgain(handover);
      }
      return this.#send(handover);
    });
  }

  /** Whether `error` says that what was sent last does not fit the model's window. */
  isOverflow(error: unknown): boolean {
    const { meter, contextWindow, conversation } = this.#loop;
    return isContextOverflow(error, {
      fill: meter.count((this.#sent ?? conversation).view.tokens) / contextWindow,
    });
  }

  /** Tries `first`. After an overflow it compacts, and tries `again` with the smaller plan. Any other error stands. */
  async retrying<T>(
    first: () => PromiseLike<T>,
    again: (plan: Step[]) => PromiseLike<T>,
    signal: AbortSignal | undefined,
  ): Promise<T> {
    const remedies = this.#loop.compactor.remedies(signal);
    for (let attempt = first; ;) {
      try {
        return await attempt();
      } catch (error) {
        const plan = this.isOverflow(error) ? await this.#shrink(remedies) : undefined;
        if (!plan) throw error;
        attempt = () => again(plan);
      }
    }
  }

  /** For an overflow that came too late to send again: the next step then fits. */
  async shrink(signal: AbortSignal | undefined): Promise<void> {
    await this.#shrink(this.#loop.compactor.remedies(signal));
  }

  reportInputTokens(tokens: number | undefined): void {
    if (tokens && !this.isOvertaken) this.#loop.reportInputTokens(tokens, this.#sent?.view);
  }

  /** Says under which name the agent has the recall tool, if it does. */
  offersRecall(toolName: string | undefined): void {
    this.#loop.compactor.agent.recallTool = toolName ?? null;
  }

  /** Says that what was sent last has been answered, and whether a summary may repeat it. */
  answered(request: Repeatable | undefined, usage: Usage | undefined): void {
    if (!this.#sent || this.isOvertaken) return;
    const { length, rewinds, view } = this.#sent;
    const facts = { length, rewinds, estimated: view.tokens, sentAt: this.#sentAt, usage };
    this.#loop.compactor.remember(request && { ...request, ...facts });
  }

  hasUsedApproval(key: string): boolean {
    return this.#loop.hasUsedApproval(key);
  }

  /** A request that is sent twice carries the same approval twice. */
  async useApproval(key: string, toolName: string): Promise<void> {
    if (await this.#loop.operate(() => this.#loop.useApproval(key))) return;
    throw new AdmissionError(
      "approval_used",
      `This approval of ${toolName} has been used, so the tool is not run again. ` +
        "Send the history with the tool's result, or with a new message from the user",
    );
  }

  #handOver(history: readonly unknown[]): Promise<Handover> {
    const loop = this.#loop;
    this.requireLatest();
    return loop.sync([...history], {
      originOf: this.#options.originOf,
      mayTakeBack: !this.#hasBegun,
      check: (difference) => {
        this.requireLatest();
        const previous = loop.latestCall;
        if (previous !== this && previous instanceof Call) {
          this.#options.beforeOvertaking?.(previous, difference);
        }
        this.#hasBegun = true;
        loop.latestCall = this;
      },
      read: (places) => ({
        places,
        length: loop.conversation.history.length,
        rewinds: loop.conversation.rewinds,
        view: loop.conversation.view,
      }),
    });
  }

  async #shrink(remedies: AsyncIterator<void>): Promise<Step[] | undefined> {
    if (this.isOvertaken) return undefined;
    const remedy = await this.#loop.operate(() => remedies.next()).catch(() => undefined);
    if (remedy?.done !== false) return undefined;
    // A host that took its view by hand has handed nothing over, so every message is supplied.
    const { history, rewinds, view } = this.#loop.conversation;
    const places: Places = { indexes: new Map(), shortened: new Set() };
    const handover = this.#sent ?? { places, length: history.length, rewinds, view };
    this.#lookAgain(handover);
    return this.#send(handover);
  }

  #lookAgain(handover: Handover): void {
    this.requireLatest();
    handover.view = this.#loop.conversation.viewOf(handover.length);
  }

  #send(handover: Handover): Step[] {
    this.#sent = handover;
    this.#sentAt = Date.now();
    if (!this.isOvertaken) this.#loop.show(handover.view);
    const { fixedModel } = this.#loop;
    return handover.view.planFor(handover.places, fixedModel && traitsOf(fixedModel));
  }
}
