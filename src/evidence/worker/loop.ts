/** The bounded evidence loop: run the model's tool calls, hand in the results, wait for its next reply. */
import type { EvidenceLimits } from "../../definition/hustle.js";
import { EvidenceError } from "../../errors.js";
import { sha256 } from "../../support/data.js";
import type { Call, CallResult, LoopStart, Observation, Progress, RoundReport } from "../protocol.js";
import { performCall, type ToolScope } from "./call.js";
import { observeFiles } from "./observation.js";

/** Held back for each call that may still come, so that it can at least say that it was cut. */
const RESERVE_BYTES = 32;

type Next = (report: RoundReport) => Promise<readonly Call[] | undefined>;

export async function runLoop(scope: ToolScope, next: Next, start: LoopStart): Promise<void> {
  let { progress } = start;
  for (let calls: readonly Call[] | undefined = start.calls; calls;) {
    checkCalls(scope, calls, progress);
    calls = await runRound(scope, calls, progress, start.evidenceBytes).then((report) => {
      // Only this much is kept while the model thinks, since thousands of loops may be waiting.
      progress = { ...report.progress, rounds: progress.rounds + 1 };
      return next(report);
    });
  }
}

/** No call of a reply runs unless all of them may. */
function checkCalls(
  { catalog: { limits, tools } }: ToolScope,
  calls: readonly Call[],
  progress: Progress,
): void {
  if (calls.some((call) => !tools.has(call.toolName))) throw new EvidenceError("unknown_tool");
  if (calls.length > limits.maxCallsPerRound) throw new EvidenceError("calls_per_round_exceeded");
  if (progress.calls + calls.length > limits.maxCalls) throw new EvidenceError("calls_exceeded");
  if (progress.rounds >= limits.maxRounds) throw new EvidenceError("rounds_exceeded");
}

async function runRound(
  scope: ToolScope,
  calls: readonly Call[],
  before: Progress,
  evidenceBytes: number,
): Promise<RoundReport> {
  const { limits } = scope.catalog;
  const progress = { ...before };
  const results: CallResult[] = [];
  const observations: Observation[] = [];

  for (const call of calls) {
    progress.calls++;
    const maxBytes = budgetFor(limits, progress, evidenceBytes);
    let files: Observation[] | undefined = [];
    const result = await performCall(scope, call, maxBytes, (needs) => (files = observeFiles(needs)));
    const bytes = Buffer.byteLength(result.text);
    if (bytes > limits.maxResultBytes) throw new EvidenceError("result_too_large");
    if ((progress.bytes += bytes) > limits.maxEvidenceBytes) throw new EvidenceError("evidence_too_large");
    results.push(result);
    observations.push(...(files ?? [{ call, maxBytes, digest: sha256(result.text) }]));
  }
  return { results, observations, progress };
}

function budgetFor(limits: EvidenceLimits, progress: Progress, evidenceBytes: number): number {
  const left = evidenceBytes - progress.bytes;
  const reserve = Math.min((limits.maxCalls - progress.calls) * RESERVE_BYTES, left >> 1);
  // Something must be said even with nothing left. Past `maxEvidenceBytes`, saying it ends the run.
  return Math.max(1, Math.min(limits.maxResultBytes, left - reserve));
}
