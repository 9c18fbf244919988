/** The worker's half of gathering evidence: run a reply's tool calls, hand in the results, wait for the next. */
import { EvidenceError } from "../../errors.js";
import { afterReply, afterResult, bytesForNextResult } from "../budget.js";
import type { ToolCall, CallResult, HostApi, Observation, Round, RoundReport } from "../protocol.js";
import { performCall, type ToolScope } from "./call.js";
import { observeCall, observeFiles } from "./observation.js";

export async function runRounds(scope: ToolScope, host: HostApi, first: Round): Promise<void> {
  let { budget } = first;
  for (let calls: readonly ToolCall[] | undefined = first.calls; calls;) {
    calls = await runRound(scope, host, { calls, budget, isTraced: first.isTraced }).then((report) => {
      // Only this much is kept while the model thinks, since thousands of runs may be waiting.
      budget = report.budget;
      return host.next(scope.ticket, report);
    });
  }
}

async function runRound(scope: ToolScope, host: HostApi, round: Round): Promise<RoundReport> {
  if (round.calls.some((call) => !scope.catalog.has(call.toolName))) throw new EvidenceError("unknown_tool");
  let budget = afterReply(round.budget, round.calls.length);
  const results: CallResult[] = [];
  const observations: Observation[] = [];

  for (const [at, call] of round.calls.entries()) {
    // Awaited, since a failure travels by another port, and could arrive first.
    if (round.isTraced) await host.progress(scope.ticket, at);
    const share = { maxBytes: bytesForNextResult(budget), notes: {} };
    let files: Observation[] | undefined = [];
    const result = await performCall(scope, call, share, (needs) => (files = observeFiles(needs)));
    budget = afterResult(budget, Buffer.byteLength(result.text));
    if (round.isTraced) await host.progress(scope.ticket, result.isMiss ? "miss" : "result");
    results.push(result);
    observations.push(...(files ?? [observeCall(call, share, result)]));
  }
  return { results, observations, budget };
}
