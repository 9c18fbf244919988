/** What the two ways to a summary have in common. */
import type { Invoke } from "../../actors/invocation.js";
import type { Entry } from "../../conversation/history.js";
import type { HustleSpec } from "../../definition/hustle.js";
import { addUsage, type Usage } from "../../inference/usage.js";
import type { FacilityLoop } from "../facility.js";

const WORDS_PER_TOKEN = 0.5;
const MIN_WORDS = 60;

export interface SummaryRequest {
  readonly spec: HustleSpec;
  readonly loop: FacilityLoop;
  readonly invoke: Invoke;
  /** The summary so far, and the messages after it that the new one is to stand for. */
  readonly earlier: string;
  readonly removed: readonly Entry[];
  readonly summaryTokens: number;
  readonly instructions: string | undefined;
  readonly signal: AbortSignal | undefined;
  readonly maxRuns: number;
  /** A time on `performance.now()`'s clock. */
  readonly notAfter: number;
  readonly spent: Spent;
}

export interface Summary {
  readonly text: string;
  /** How many messages its writer saw, if that may be more than it stands for. */
  readonly read?: number;
}

/** The finalizer of the last run, and the only step with an effect on the view. */
export type Commit<Result> = (summary: Summary) => Result;

/** The runs of one compaction, failed ones included. */
export class Spent {
  readonly runIds: string[] = [];
  /** Those of them that a summary can rest on. */
  readonly completed: string[] = [];
  usage: Usage | undefined;

  add({ ok, runId, usage }: { ok: boolean; runId: string; usage: Usage | undefined }): void {
    this.runIds.push(runId);
    if (ok) this.completed.push(runId);
    this.usage = addUsage(this.usage, usage);
  }
}

export function closingOf({ summaryTokens, instructions, spec }: SummaryRequest, most = Infinity): string {
  const tokens = Math.min(summaryTokens, spec.limits.outputBytes / 6, most);
  const words = Math.max(MIN_WORDS, Math.round(tokens * WORDS_PER_TOKEN));
  const extra = instructions ? `\n${instructions.toWellFormed()}` : "";
  return `Summarize all of the above in at most ${words} words.${extra}`;
}
