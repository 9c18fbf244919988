import {
  openaiChat,
  writeChat,
  type ChatCompletion,
  isRefusal,
  type ChatMessage,
} from "../../formats/openai-chat.js";
import { asFields, asReceived, type Api, type Endpoint } from "../vendor-model.js";

/** Other servers that speak this API may refuse the fields that only OpenAI has. */
export function chatApi(endpoint: Endpoint, isOpenAI: boolean): Api<ChatMessage, ChatCompletion> {
  return {
    provider: "openai.chat",
    endpoint,
    format: openaiChat,
    request({ prompt, tools, responseFormat, maxOutputTokens, temperature, providerOptions }, stream) {
      const { prompt_cache_key, ...fields } = asFields(providerOptions?.openai);
      const schema = responseFormat?.schema;
      return {
        messages: prompt.flatMap((message) => asReceived(message) ?? writeChat(message)),
        tools: tools?.map(({ name, description, inputSchema: parameters }) => ({
          type: "function",
          function: { name, description, parameters },
        })),
        response_format: schema
          ? { type: "json_schema", json_schema: { name: "answer", schema, strict: true } }
          : responseFormat && { type: "json_object" },
        temperature,
        ...(stream && { stream_options: { include_usage: true } }),
        ...(isOpenAI
          ? { store: false, max_completion_tokens: maxOutputTokens, prompt_cache_key }
          : { max_tokens: maxOutputTokens }),
        ...fields,
      };
    },
    // OpenRouter reports its upstream's failure in this way.
    failureOf: (reply) =>
      reply.choices?.[0] ? undefined : new Error("The server's reply holds no choice", { cause: reply }),
    isRefusal,
  };
}
