import { createMistral } from "@ai-sdk/mistral";
import { blocksOf, github, OVERFLOW_SOURCE } from "../wire.js";
import { callsOf, chatCompletions, declared, exchanges } from "./chat-completions.js";

const VALIDATOR = github(
  "mistralai/mistral-common/blob/06a90b1/src/mistral_common/protocol/instruct/validator.py",
);

const MAY_FOLLOW = {
  system: ["system", "user", "assistant"],
  user: ["system", "user", "assistant"],
  assistant: ["user", "assistant", "tool"],
  tool: ["assistant", "tool"],
};

const rules = {
  "last-role": {
    source: VALIDATOR,
    code: "3230",
    *check({ messages }) {
      const { role, prefix } = messages.at(-1);
      if (role !== "assistant" || prefix) return;
      yield "Expected last role User or Tool (or Assistant with prefix True) for serving but got assistant";
    },
  },
  "role-order": {
    source: VALIDATOR,
    code: "3230",
    *check({ messages }) {
      for (const [at, { role }] of messages.slice(1).entries()) {
        const before = messages[at].role;
        if (!MAY_FOLLOW[before].includes(role)) yield `Unexpected role '${role}' after role '${before}'`;
      }
    },
  },
  "result-count": {
    source: VALIDATOR,
    code: "3230",
    *check({ messages }) {
      if (exchanges(messages).some(({ message, results }) => callsOf(message).length !== results.length)) {
        yield "Not the same number of function calls and responses";
      }
    },
  },
  "empty-message": {
    source: VALIDATOR,
    *check({ messages }) {
      for (const message of messages.filter(({ role }) => role === "assistant")) {
        if (blocksOf(message.content).length + callsOf(message).length === 0) {
          yield "Assistant message must have either content or tool_calls, but not none.";
        }
      }
    },
  },
  "call-id": {
    source: github("editor-code-assistant/eca/issues/233"),
    code: "3280",
    check: ({ messages }) =>
      messages
        .flatMap((message) => message.tool_call_id ?? callsOf(message).map(({ id }) => id))
        .filter((id) => !/^[a-zA-Z0-9]{9}$/.test(id))
        .map((id) => `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`),
  },
  "tool-name": {
    source: VALIDATOR,
    *check(body) {
      const called = body.messages.flatMap(callsOf).map((call) => call.function);
      for (const { name } of [...declared(body).functions, ...called]) {
        if (/^[\w-]{1,64}$/.test(name)) continue;
        yield `Function name was ${name} but must be a-z, A-Z, 0-9, or contain underscores and dashes, with a maximum length of 64.`;
      }
    },
  },
  // The hosted API takes two user messages in a row. The same models under their own chat template do not.
  alternation: {
    source: github("charmbracelet/crush/issues/279"),
    *check({ messages }, { chatTemplate }) {
      const spoken = messages.filter(
        (message) =>
          message.role === "user" || (message.role === "assistant" && callsOf(message).length === 0),
      );
      if (chatTemplate && spoken.some(({ role }, at) => (role === "user") !== (at % 2 === 0))) {
        yield "After the optional system message, conversation roles must alternate user and assistant roles.";
      }
    },
  },
  overflow: {
    source: OVERFLOW_SOURCE,
    *check(_, { inputTokens, contextWindow }) {
      if (inputTokens <= contextWindow) return;
      yield `Prompt contains ${inputTokens} tokens and 0 draft tokens, too large for model with ${contextWindow} maximum context length`;
    },
  },
};

function content({ text, reasoning }) {
  if (!reasoning) return text;
  return [{ type: "thinking", thinking: blocksOf(reasoning) }, ...blocksOf(text)];
}

export const mistral = {
  ...chatCompletions({ callId: (serial) => String(serial).padStart(9, "c"), content }),
  rules,
  error: ({ message, code = null }) => ({
    object: "error",
    message,
    type: "invalid_request_error",
    param: null,
    code,
  }),
  connect: (settings, modelId = "mistral-large-latest") => createMistral(settings)(modelId),
};
