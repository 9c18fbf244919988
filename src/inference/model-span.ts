/** A model call, in the words of OpenTelemetry's GenAI conventions. */
import { WorkFailure } from "../errors.js";
import { isObject } from "../support/data.js";
import { Span, type Attributes } from "../support/span.js";
import type { CallOptions, ModelKey } from "./model.js";
import { statusOf } from "./provider-errors.js";
import { finishOf, type ModelResult } from "./stream.js";
import { readUsage, type Usage } from "./usage.js";

/** The conventions' names, where they differ from the first word of a provider's id. The first match counts. */
const PROVIDER_NAMES: readonly [RegExp, string][] = [
  [/bedrock/, "aws.bedrock"],
  [/vertex/i, "gcp.vertex_ai"],
  [/^google/, "gcp.gemini"],
  [/^azure/, "azure.ai.openai"],
  [/^mistral/, "mistral_ai"],
  [/^moonshot/, "moonshot_ai"],
  [/^xai\b/, "x_ai"],
];

export async function inModelSpan(
  parent: Span,
  model: ModelKey,
  request: CallOptions,
  call: (span: Span) => Promise<ModelResult>,
): Promise<ModelResult> {
  if (!parent.isRecording) return parent.during(() => call(parent));
  const attributes = {
    ...modelAttributes(model),
    "gen_ai.operation.name": "chat",
    "gen_ai.output.type": request.responseFormat?.type,
    "gen_ai.request.max_tokens": request.maxOutputTokens,
    "gen_ai.request.temperature": request.temperature,
  };
  const span = new Span(`chat ${model.modelId}`, "CLIENT", attributes, parent);
  try {
    const result = await span.during(() => call(span));
    if (isObject(result)) span.set(resultAttributes(result));
    span.end();
    return result;
  } catch (error) {
    const interruption: unknown = request.abortSignal?.reason;
    const status = statusOf(error)?.toString() ?? "_OTHER";
    span.end(interruption instanceof WorkFailure ? interruption.failure.reason : status);
    throw error;
  }
}

export function modelAttributes({ provider, modelId }: ModelKey): Attributes {
  // A model of the user's own may have no provider.
  const id = `${provider}`.replace(/^langchain\./, "");
  const name = PROVIDER_NAMES.find(([ids]) => ids.test(id))?.[1] ?? id.split(".")[0];
  return { "gen_ai.provider.name": name, "gen_ai.request.model": modelId };
}

export function usageAttributes(usage: Usage | undefined): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage?.inputTokens,
    "gen_ai.usage.output_tokens": usage?.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage?.cachedInputTokens,
    "gen_ai.usage.reasoning.output_tokens": usage?.reasoningTokens,
  };
}

function resultAttributes(result: ModelResult): Attributes {
  const { usage, response } = result;
  const reason = finishOf(result).unified;
  return {
    ...usageAttributes(readUsage(usage)),
    "gen_ai.response.finish_reasons": reason ? [reason.replace("-", "_")] : undefined,
    "gen_ai.response.id": response?.id,
    "gen_ai.response.model": response?.modelId,
  };
}
