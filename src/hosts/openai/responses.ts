import type { Item } from "../../formats/openai-items.js";
import {
  isRefusal,
  openaiResponses,
  withoutId,
  writeItems,
  type Response,
  type ResponseItem,
} from "../../formats/openai-responses.js";
import type { PromptMessage } from "../../inference/model.js";
import { asFields, asReceived, type Api, type Endpoint } from "../vendor-model.js";

/** These refuse a request for encrypted reasoning. */
const NEVER_REASONS = /^(ft:)?(gpt-[34]|chatgpt-)|-chat\b/;

export function responsesApi(endpoint: Endpoint, modelId: string): Api<ResponseItem, Response> {
  return {
    provider: "openai.responses",
    endpoint,
    format: openaiResponses,
    request({ prompt, tools, responseFormat, maxOutputTokens, temperature, providerOptions }) {
      const { reasoning_effort: effort, ...fields } = asFields(providerOptions?.openai);
      const schema = responseFormat?.schema;
      const format = schema
        ? { type: "json_schema", name: "answer", schema, strict: true }
        : { type: "json_object" };
      return {
        input: prompt.flatMap(itemsOf),
        tools: tools?.map(({ name, description, inputSchema: parameters }) => ({
          type: "function",
          name,
          description,
          parameters,
          strict: false,
        })),
        text: responseFormat && { format },
        max_output_tokens: maxOutputTokens,
        temperature,
        store: false,
        ...(tools && !NEVER_REASONS.test(modelId) && { include: ["reasoning.encrypted_content"] }),
        ...(effort !== undefined && { reasoning: { effort } }),
        ...fields,
      };
    },
    failureOf: ({ error }) => (error ? new Error(error.message, { cause: error }) : undefined),
    isRefusal,
  };
}

/** Nothing is stored, so reasoning can go back only in its encrypted form. */
function itemsOf(message: PromptMessage): Item[] {
  const items = asReceived<Item>(message) ?? writeItems(message);
  if (items.every((item) => item.type !== "reasoning" || item.encrypted_content)) return items;
  return items.filter(({ type }) => type !== "reasoning").map(withoutId);
}
