/** A summary from the agent's own last request, sent again with the task at its end. It is one ordinary run. */
import { fixedModelOf } from "../../actors/invocation.js";
import type { Entry } from "../../conversation/history.js";
import { RunError } from "../../errors.js";
import { isModel, keyOf, type CallOptions, type Model } from "../../inference/model.js";
import { retryDelayMs } from "../../inference/provider-errors.js";
import { mayTruncate } from "../../inference/providers.js";
import type { ModelResult } from "../../inference/stream.js";
import { readUsage, type Usage } from "../../inference/usage.js";
import { ifInTime } from "../../support/async.js";
import { sameData } from "../../support/data.js";
import type { Message } from "../../transcript/message.js";
import { estimateText, MAX_CHARACTERS_PER_TOKEN } from "../../transcript/tokens.js";
import { asText, windowOf } from "../facility.js";
import { hasGrownBy, isWarm, shows, type AgentRequest } from "./agent-request.js";
import { readSummary, taskFor } from "./repeat-task.js";
import type { Commit, SummaryRequest } from "./summary-request.js";

/** A model function that takes longer is left to a run, where its deadline applies. */
const MODEL_WAIT_MS = 1000;
/** The words that are asked for take this much of what a view sets aside for a summary. */
const REPLY_SHARE = 0.7;
/** Mistral takes no user message after a tool's, and some templates none after another user message. */
const TURN: Message = { role: "assistant", content: [{ type: "text", text: "[Paused by the harness.]" }] };

/** Resolves to nothing if the history has to be read in pieces instead. `commit` is the run's finalizer. */
export async function summarizeByRepeating<Result>(
  request: SummaryRequest,
  last: AgentRequest,
  commit: Commit<Result>,
): Promise<{ result: Result } | undefined> {
  const { spec, loop, invoke, removed, summaryTokens, signal, notAfter, spent } = request;
  const isShown = ({ position }: Entry) => position < last.length;
  if (spec.output || !isWarm(last) || !shows(last, loop.conversation, removed.filter(isShown))) return;
  const model = await sharedModel(request, last);
  if (!model) return;
  const mayCut = mayTruncate(model);
  const task = await taskFor(request, last.length);
  if (task === undefined || !fits(request, last, task) || (mayCut && last.mayBeCut)) return;

  let usage: Usage | undefined;
  const turn = last.messages().at(-1)?.role === "assistant" ? [] : [TURN];
  const added: Message[] = [...turn, { role: "user", content: [{ type: "text", text: task }] }];
  const repeater: Model = {
    ...keyOf(model),
    specificationVersion: model.specificationVersion,
    // The run sees only the task, so the count is checked here.
    neverTruncates: true,
    async doGenerate({ abortSignal }: CallOptions) {
      const options = { ...spec.settings, signal: abortSignal };
      const result = (await last.repeat(added, options)) as ModelResult;
      usage = readUsage(result.usage);
      return result;
    },
  };
  const step = await invoke({
    // A model that the hustle names would be sent the task alone.
    spec: { ...spec, inference: "current-loop" },
    loop: {
      id: loop.id,
      fixedModel: fixedModelOf(spec, loop),
      resolveModel: () => repeater,
    },
    signal,
    notAfter,
    input: task,
    validate: (output) => readSummary(asText(output), summaryTokens),
    finalize(outcome) {
      spent.add(outcome);
      if (!outcome.ok) return outcome;
      if (mayCut && !hasGrownBy(last, estimateText(task), usage)) return undefined;
      return { result: commit({ text: outcome.output, read: last.length }) };
    },
  });
  if (!step || "result" in step) return step;
  if (!mayWorkInPieces(step.error)) throw step.error;
  return undefined;
}

/** The summarizer's model, if it is the agent's. */
async function sharedModel({ spec, loop }: SummaryRequest, last: AgentRequest): Promise<Model | undefined> {
  const { inference } = spec;
  if (!last.model && inference !== "current-loop") return undefined;
  const resolving = (async () => (inference === "current-loop" ? loop.resolveModel() : inference.model))();
  const model = await ifInTime(MODEL_WAIT_MS, resolving);
  if (!isModel(model)) return undefined;
  if (!last.model || last.model === model) return model;
  // Two objects of one name are taken for one model only where a provider has spoken of its cache.
  const hasCache = last.usage?.cachedInputTokens !== undefined;
  return hasCache && sameData(keyOf(model), keyOf(last.model)) ? model : undefined;
}

function fits({ spec, loop, summaryTokens }: SummaryRequest, last: AgentRequest, task: string): boolean {
  const tokens = loop.meter.count(last.estimated + estimateText(task) + summaryTokens * REPLY_SHARE);
  const bytes = last.estimated * MAX_CHARACTERS_PER_TOKEN + Buffer.byteLength(task);
  return tokens <= windowOf(spec, loop) && bytes <= spec.limits.inputBytes;
}

/** Not after an outage: the pieces would meet it too, and later the cache may still be there. */
function mayWorkInPieces(error: unknown): boolean {
  if (!(error instanceof RunError)) return false;
  if (error.reason === "provider_error") return retryDelayMs(error.cause) === undefined;
  return error.stage === "output" || (error.stage === "inference" && error.reason === "timeout");
}
