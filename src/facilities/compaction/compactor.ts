import type { Paused } from "../../conversation/records.js";
import type { View } from "../../conversation/view.js";
import { aborted, asHustleError } from "../../errors.js";
import { ignore } from "../../support/async.js";
import { tokensOf } from "../../transcript/tokens.js";
import { following, type AgentRequest } from "./agent-request.js";
import {
  compact,
  skipped,
  type Agent,
  type Attempt,
  type CompactionScope,
  type CompactResult,
} from "./compact.js";
import { COMPACTION } from "./definition.js";
import { hasAttachment, openRequest } from "./open-request.js";
import { dueAt, FITS, usualTarget } from "./options.js";
import { SharedOperation, untilAborted } from "./shared-operation.js";

/** Messages can arrive while a summary is being written, so one compaction may not be enough. */
const MAX_PASSES = 3;
const FIRST_PAUSE_MS = 10_000;
const MAX_PAUSE_MS = 600_000;
/** A pause also ends when the view has grown by this share of the window, times the failures so far. */
const GROWTH_TO_RETRY = 0.1;

interface Current {
  readonly key: string;
  readonly operation: SharedOperation<CompactResult>;
}

/** Decides when one loop compacts, and keeps it to one compaction at a time. */
export class Compactor {
  readonly agent: Agent = {};
  readonly #scope: CompactionScope;
  #current: Current | undefined;
  /** The request and the conversation for which a summary came out too long. */
  #inVain: { key: string; version: number } | undefined;
  /** The failure that was reported last, since several callers may share it. */
  #reported: unknown;
  /** The end of the last pause that this compactor began, and of one that a new model has voided. */
  #ownPause: number | undefined;
  #voidPause: number | undefined;

  constructor(scope: CompactionScope) {
    this.#scope = scope;
  }

  /** Joins a compaction like this one, and waits behind any other. */
  async compact(attempt: Attempt, signal?: AbortSignal): Promise<CompactResult> {
    const key = `${attempt.targetTokens} ${attempt.request} ${attempt.instructions}`;
    while (this.#current && (this.#current.key !== key || this.#current.operation.isCanceled)) {
      await untilAborted(this.#current.operation.result.catch(ignore), signal);
    }
    if (signal?.aborted) throw aborted(signal);
    this.#current ??= {
      key,
      operation: new SharedOperation((own) => this.#run(key, attempt, own), signal !== undefined),
    };
    return this.#current.operation.join(signal);
  }

  /** Compacts if that is due. Only an abort makes it fail; any other failure is reported as a fault. */
  async keepWithinWindow(signal: AbortSignal | undefined): Promise<void> {
    const { session, loop } = this.#scope;
    const spec = session.specs.get(COMPACTION);
    if (!spec || !this.isDue(loop.conversation.view)) return;
    if (!this.#current && this.#isPaused) return;
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      if (spec.participation === "background" && this.#fits) {
        if (!this.#current) void loop.track(this.#compactUnasked(undefined));
        return;
      }
      // A background compaction is not this caller's to cancel.
      const isOwn = spec.participation === "blocking";
      const hasShrunk = await (isOwn
        ? this.#compactUnasked(signal)
        : untilAborted(loop.track(this.#compactUnasked(undefined)), signal));
      if (signal?.aborted) throw aborted(signal);
      if (!hasShrunk || this.#fits) return;
    }
  }

  isDue({ tokens }: View): boolean {
    const { loop, options } = this.#scope;
    return loop.meter.count(tokens) >= dueAt(loop, options);
  }

  /** Takes each request that the agent's model has answered; nothing for one that cannot be sent again. */
  remember(request: AgentRequest | undefined): void {
    this.agent.lastRequest = request && following(this.agent.lastRequest, request);
  }

  /**
   * What can be done about a view that the provider has refused. Each step leaves it smaller: first by all but the
   * open request, and then, if that request may be the cause, by its attachments and its length.
   */
  async *remedies(signal: AbortSignal | undefined): AsyncGenerator<void> {
    const { loop } = this.#scope;
    // The count was wrong by an unknown amount, so the aim is well below it.
    const halve = async (request: Attempt["request"]) => {
      const { status } = await this.compact({ targetTokens: Math.max(1, loop.tokens / 2), request }, signal);
      return status === "compacted";
    };
    if (await halve("keep")) yield;
    const { entries = [] } = openRequest(loop.conversation) ?? {};
    const isLong = tokensOf(entries) > loop.conversation.view.tokens / 2;
    if ((isLong || entries.some(hasAttachment)) && (await halve("drop"))) yield;
  }

  /** For a new model, which may well succeed. */
  forgetFailures(): void {
    this.#voidPause = this.#ownPause;
    this.#inVain = undefined;
  }

  get #fits(): boolean {
    const { tokens, contextWindow } = this.#scope.loop;
    return tokens <= contextWindow * FITS;
  }

  get #pause(): Paused | undefined {
    const { conversation, modelName } = this.#scope.loop;
    const { pause } = conversation;
    return pause?.model === modelName && pause.until !== this.#voidPause ? pause : undefined;
  }

  get #isPaused(): boolean {
    const { until = 0, untilTokens = 0 } = this.#pause ?? {};
    const left = until - Date.now();
    // More than the longest pause is left only if the clock has been set back.
    return left > 0 && left <= MAX_PAUSE_MS && this.#scope.loop.tokens < untilTokens;
  }

  async #run(key: string, attempt: Attempt, signal: AbortSignal | undefined): Promise<CompactResult> {
    try {
      await this.#scope.session.takeTurn();
      const { version } = this.#scope.loop.conversation;
      const isInVain = this.#inVain?.key === key && this.#inVain.version === version;
      const result = await (isInVain
        ? skipped("summary_not_smaller")
        : compact(this.#scope, this.agent, attempt, signal));
      if (result.status === "skipped" && result.reason === "summary_not_smaller") {
        this.#inVain = { key, version };
      }
      return result;
    } finally {
      this.#current = undefined;
    }
  }

  /** Resolves to whether it is worth looking at the view again. */
  async #compactUnasked(signal: AbortSignal | undefined): Promise<boolean> {
    const { session, loop, options } = this.#scope;
    try {
      const result = await this.compact({}, signal);
      if (result.status === "skipped" && result.reason !== "summary_not_smaller") {
        return result.reason === "transcript_changed";
      }
      // A view that stays near due, say under a huge system message, must not cost a summary at every step.
      if (loop.tokens > usualTarget(loop, options)) await this.#startPause(0);
      return result.status === "compacted";
    } catch (caught) {
      const error = asHustleError(caught);
      if (error.reason === "canceled" || error.reason === "closed" || caught === this.#reported) return false;
      this.#reported = caught;
      session.reportFault(error);
      await this.#startPause((this.#pause?.failures ?? 0) + 1);
      return false;
    }
  }

  /** The pause is a record, so that a session which is restored for each request keeps to it too. */
  async #startPause(failures: number): Promise<void> {
    const { loop } = this.#scope;
    const grown = loop.tokens + loop.contextWindow * GROWTH_TO_RETRY * Math.max(1, failures);
    // A view that is about to outgrow the window is always worth one more try.
    const untilTokens = this.#fits ? Math.min(grown, loop.contextWindow * FITS + 1) : grown;
    const ms = failures === 0 ? MAX_PAUSE_MS : Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), MAX_PAUSE_MS);
    const until = Date.now() + ms;
    this.#ownPause = until;
    this.#voidPause = undefined;
    const pause = {
      type: "Paused",
      loopId: loop.id,
      model: loop.modelName,
      until,
      untilTokens,
      failures,
    } as const;
    await loop.write([Object.freeze(pause)]).catch(ignore);
  }
}
