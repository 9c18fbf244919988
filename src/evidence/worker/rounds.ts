/** The worker's half of gathering evidence: run a reply's tool calls, hand in the results, wait for the next. */
import { EvidenceError } from "../../errors.js";
import { afterReply, afterResult, bytesForNextResult } from "../budget.js";
import type { Call, CallResult, Observation, Round, RoundReport } from "../protocol.js";
import { performCall, type ToolScope } from "./call.js";
import { observeCall, observeFiles } from "./observation.js";

type Next = (report: RoundReport) => Promise<readonly Call[] | undefined>;

export async function runRounds(scope: ToolScope, next: Next, first: Round): Promise<void> {
  let { budget } = first;
  for (let calls: readonly Call[] | undefined = first.calls; calls;) {
    calls = await runRound(scope, { calls, budget }).then((report) => {
      // Only this much is kept while the model thinks, since thousands of runs may be waiting.
      budget = report.budget;
      return next(report);
    });
  }
}

async function runRound(scope: ToolScope, round: Round): Promise<RoundReport> {
  if (round.calls.some((call) => !scope.catalog.has(call.toolName))) throw new EvidenceError("unknown_tool");
  let budget = afterReply(round.budget, round.calls.length);
  const results: CallResult[] = [];
  const observations: Observation[] = [];

  for (const call of round.calls) {
    const share = { maxBytes: bytesForNextResult(budget), notes: {} };
    let files: Observation[] | undefined = [];
    const result = await performCall(scope, call, share, (needs) => (files = observeFiles(needs)));
    budget = afterResult(budget, Buffer.byteLength(result.text));
    results.push(result);
    observations.push(...(files ?? [observeCall(call, share, result)]));
  }
  return { results, observations, budget };
}
