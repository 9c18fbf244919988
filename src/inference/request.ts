/** The three ways in which a model is asked. */
import {
  userMessage,
  type CallOptions,
  type FunctionTool,
  type JsonSchema,
  type Model,
  type PromptMessage,
} from "./model.js";
import { ANSWER_TOOL } from "./output.js";
import { traitsOf } from "./providers.js";
import { isEnforceable } from "./schema.js";

export function textRequest(system: string, ...input: string[]): CallOptions {
  return { prompt: [{ role: "system", content: system }, userMessage(...input)] };
}

/** Many servers are never sent a response schema, or use it only to constrain, so the prompt holds it too. */
export function jsonRequest(system: string, input: string, schema: JsonSchema): CallOptions {
  const instruction = `\n\nReply only with JSON of this schema: ${JSON.stringify(schema)}`;
  return {
    ...textRequest(system, input, instruction),
    responseFormat: isEnforceable(schema) ? { type: "json", schema } : { type: "json" },
  };
}

/** Some servers suppress tool calls under a response schema, and some models refuse a forced choice. */
export function toolRequest(
  model: Model,
  prompt: PromptMessage[],
  tools: readonly FunctionTool[],
  schema: JsonSchema,
): CallOptions {
  const request = { prompt, tools, toolChoice: { type: "auto" } } as const;
  if (traitsOf(model).isHosted) return request;
  // A chat template with no place for tools leaves them out, and the server does not say so.
  const instead = `If you have no tool named ${ANSWER_TOOL}, reply with one JSON object of this schema: ${JSON.stringify(schema)}`;
  const instructed = prompt.map((message) =>
    message.role === "system" ? { ...message, content: `${message.content}\n\n${instead}` } : message,
  );
  return { ...request, prompt: instructed };
}
