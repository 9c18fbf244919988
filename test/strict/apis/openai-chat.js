import { createOpenAI } from "@ai-sdk/openai";
import { github } from "../wire.js";
import { callsOf, chatCompletions, declared, exchanges } from "./chat-completions.js";
import { openaiError, schemaRules, tooLong } from "./openai-common.js";

const rules = {
  ...schemaRules(declared),
  "call-id": {
    source: github("vercel/ai/issues/5171"),
    code: "string_above_max_length",
    *check({ messages }) {
      for (const [at, message] of messages.entries()) {
        for (const [index, { id }] of callsOf(message).entries()) {
          if (id.length > 40) yield tooLong(`messages[${at}].tool_calls[${index}].id`, 40, id);
        }
      }
    },
  },
  "empty-message": {
    source: "openai/resources/chat/completions/completions.d.ts",
    *check({ messages }) {
      for (const [at, message] of messages.entries()) {
        if ((message.content ?? callsOf(message)[0]) === undefined) {
          yield `Invalid value for 'messages[${at}].content': expected a string, got null.`;
        }
      }
    },
  },
  "result-without-call": {
    source: github("Abraxas-365/langchain-rust/pull/250"),
    *check({ messages }) {
      for (const { message, results } of exchanges(messages)) {
        if (results.some(({ tool_call_id }) => !callsOf(message).some(({ id }) => id === tool_call_id))) {
          yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.";
        }
      }
    },
  },
  "call-without-result": {
    source: github("jeremychone/rust-genai/issues/112"),
    *check({ messages }) {
      for (const { message, results } of exchanges(messages)) {
        for (const { id } of callsOf(message)) {
          if (results.some(({ tool_call_id }) => tool_call_id === id)) continue;
          yield `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${id}`;
        }
      }
    },
  },
  overflow: {
    source: github("chathub-dev/chathub/issues/126"),
    code: "context_length_exceeded",
    *check(_, { inputTokens, contextWindow }) {
      if (inputTokens <= contextWindow) return;
      yield `This model's maximum context length is ${contextWindow} tokens. However, your messages resulted in ${inputTokens} tokens. Please reduce the length of the messages.`;
    },
  },
};

export const openaiChat = {
  ...chatCompletions({
    callId: (serial) => `call_${serial}`,
    content: ({ text, calls }) => text || (calls.length > 0 ? null : ""),
  }),
  rules,
  error: openaiError,
  connect: (settings, modelId = "gpt-4.1") => createOpenAI(settings).chat(modelId),
};
