import { aborted, asHustleError } from "../../errors.js";
import { ignore } from "../../support/async.js";
import {
  compact,
  FITS,
  skipped,
  usualTarget,
  type CompactionScope,
  type CompactRequest,
  type CompactResult,
} from "./compact.js";
import { COMPACTION } from "./definition.js";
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
  readonly #scope: CompactionScope;
  #current: Current | undefined;
  /** The request and the conversation for which a summary came out too long. */
  #inVain: { key: string; version: number } | undefined;
  #pause: { until: number; untilTokens: number; failures: number } | undefined;

  constructor(scope: CompactionScope) {
    this.#scope = scope;
  }

  /** Joins a compaction like this one, and waits behind any other. */
  async compact(request: CompactRequest, signal?: AbortSignal): Promise<CompactResult> {
    const key = `${request.targetTokens} ${request.instructions}`;
    while (this.#current && (this.#current.key !== key || this.#current.operation.isCanceled)) {
      await untilAborted(this.#current.operation.result.catch(ignore), signal);
    }
    if (signal?.aborted) throw aborted(signal);
    this.#current ??= {
      key,
      operation: new SharedOperation((own) => this.#run(key, request, own), signal !== undefined),
    };
    return this.#current.operation.join(signal);
  }

  /** Compacts if that is due. Only an abort makes it fail; any other failure is reported as a fault. */
  async keepWithinWindow(signal: AbortSignal | undefined): Promise<void> {
    const { session, loop, options } = this.#scope;
    const spec = session.specs.get(COMPACTION);
    if (!spec || this.tokens < loop.contextWindow * options.compactAt) return;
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

  get tokens(): number {
    return this.#scope.meter.count(this.#scope.loop.conversation.view.tokens);
  }

  get #fits(): boolean {
    return this.tokens <= this.#scope.loop.contextWindow * FITS;
  }

  get #isPaused(): boolean {
    return (
      this.#pause !== undefined && Date.now() < this.#pause.until && this.tokens < this.#pause.untilTokens
    );
  }

  async #run(key: string, request: CompactRequest, signal: AbortSignal | undefined): Promise<CompactResult> {
    try {
      const { version } = this.#scope.loop.conversation;
      const isInVain = this.#inVain?.key === key && this.#inVain.version === version;
      const result = await (isInVain
        ? skipped("summary_not_smaller")
        : compact(this.#scope, request, signal));
      if (result.status === "compacted") this.#pause = undefined;
      else if (result.reason === "summary_not_smaller") this.#inVain = { key, version };
      return result;
    } finally {
      this.#current = undefined;
    }
  }

  /** Resolves to whether it is worth looking at the view again. */
  async #compactUnasked(signal: AbortSignal | undefined): Promise<boolean> {
    const { session, loop, options } = this.#scope;
    const pauseBefore = this.#pause;
    try {
      const result = await this.compact({}, signal);
      if (result.status === "skipped" && result.reason !== "summary_not_smaller") {
        return result.reason === "transcript_changed";
      }
      // A view that stays near due, say under a huge system message, must not cost a summary at every step.
      if (this.tokens > usualTarget(loop, options)) this.#startPause(0);
      return result.status === "compacted";
    } catch (caught) {
      const error = asHustleError(caught);
      // Of the callers that shared one failure, the first reports it.
      if (error.reason === "canceled" || error.reason === "closed" || this.#pause !== pauseBefore) {
        return false;
      }
      this.#startPause((pauseBefore?.failures ?? 0) + 1);
      session.reportFault(error);
      return false;
    }
  }

  #startPause(failures: number): void {
    const { contextWindow } = this.#scope.loop;
    const grown = this.tokens + contextWindow * GROWTH_TO_RETRY * Math.max(1, failures);
    // A view that is about to outgrow the window is always worth one more try.
    const untilTokens = this.#fits ? Math.min(grown, contextWindow * FITS + 1) : grown;
    const ms = failures === 0 ? MAX_PAUSE_MS : Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), MAX_PAUSE_MS);
    this.#pause = { until: Date.now() + ms, untilTokens, failures };
  }
}
