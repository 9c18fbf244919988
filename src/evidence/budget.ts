import type { EvidenceLimits } from "../definition/hustle.js";
import { EvidenceError } from "../errors.js";

/** Held back for each call that may still come, so that it can at least say that it was cut. */
const RESERVE_BYTES = 32;
/** With less than this share of the bytes left, another round would show nothing of use. */
const SPENT_SHARE = 0.05;

/** What a run may use, and has used. It is plain data, so another worker can go on from it. */
export interface Budget {
  readonly limits: EvidenceLimits;
  /** What all results together are fitted to: `maxEvidenceBytes`, or less in a small window. */
  readonly roomBytes: number;
  /** Replies whose tool calls were admitted. */
  readonly rounds: number;
  readonly calls: number;
  readonly bytes: number;
}

export function newBudget(limits: EvidenceLimits, roomBytes: number): Budget {
  return { limits, roomBytes: Math.min(limits.maxEvidenceBytes, roomBytes), rounds: 0, calls: 0, bytes: 0 };
}

/** Counts a reply that makes `calls` tool calls. None of them runs unless all may. */
export function afterReply(budget: Budget, calls: number): Budget {
  const { limits } = budget;
  if (calls > limits.maxCallsPerRound) throw new EvidenceError("calls_per_round_exceeded");
  if (budget.calls + calls > limits.maxCalls) throw new EvidenceError("calls_exceeded");
  if (isLastRound(budget)) throw new EvidenceError("rounds_exceeded");
  return { ...budget, rounds: budget.rounds + 1 };
}

export function afterResult(budget: Budget, bytes: number): Budget {
  const { limits } = budget;
  if (bytes > limits.maxResultBytes) throw new EvidenceError("result_too_large");
  if (budget.bytes + bytes > limits.maxEvidenceBytes) throw new EvidenceError("evidence_too_large");
  return { ...budget, calls: budget.calls + 1, bytes: budget.bytes + bytes };
}

export function bytesForNextResult({ limits, roomBytes, calls, bytes }: Budget): number {
  const left = roomBytes - bytes;
  const reserve = Math.min((limits.maxCalls - calls - 1) * RESERVE_BYTES, left >> 1);
  // Something must be said even with nothing left. Past `maxEvidenceBytes`, saying it ends the run.
  return Math.max(1, Math.min(limits.maxResultBytes, left - reserve));
}

/** Whether the model's next reply should be its answer. */
export function isSpent(budget: Budget): boolean {
  const { limits, roomBytes, calls, bytes } = budget;
  return isLastRound(budget) || calls >= limits.maxCalls || roomBytes - bytes <= roomBytes * SPENT_SHARE;
}

function isLastRound({ limits, rounds }: Budget): boolean {
  return rounds + 1 >= limits.maxRounds;
}
