/** Real transcripts, replayed step by step through both adapters, with their views sent to every strict API. */
import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { hustleMiddleware } from "hustle-runtime/langchain";
import { scriptedModel } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { asChatModel } from "../../examples/support/as-chat-model.js";
import { hasOutsideData, readOutside } from "../support/files.js";
import { partsOf, prose } from "../support/messages.js";
import { testSession } from "../support/rig.js";
import { API_NAMES, standIn } from "./stand-in.js";

const adapters = {
  "AI SDK": {
    read: (message) => [message],
    async viewOf(session, initialMessages) {
      const step = { model: "unused", stepNumber: 0, initialMessages, responseMessages: [] };
      return (await hustleHooks(session).prepareStep(step)).messages;
    },
    send: (api, view) => api.send(view),
  },
  LangChain: {
    read: toLangChain,
    viewOf: (session, messages) =>
      hustleMiddleware(session).wrapModelCall(
        { messages, tools: [], runtime: {} },
        (request) => request.messages,
      ),
    send: (api, view) =>
      asChatModel(api.model)
        .invoke(view)
        .then(
          () => ({ accepted: true }),
          ({ message, responseHeaders }) => ({ rule: responseHeaders?.["x-rule"], message }),
        ),
  },
};

function toLangChain(message) {
  const parts = partsOf(message);
  const content =
    parts.length > 0
      ? parts.map(({ type, text }) => (type === "text" ? text : "")).join("")
      : String(message.content);
  if (message.role === "system") return [new SystemMessage(content)];
  if (message.role === "user") return [new HumanMessage(content)];
  if (message.role === "tool") {
    return parts.map(
      ({ toolCallId, toolName, output }) =>
        new ToolMessage({ tool_call_id: toolCallId, name: toolName, content: output.value }),
    );
  }
  const calls = parts.filter(({ type }) => type === "tool-call");
  return [
    new AIMessage({
      content,
      tool_calls: calls.map(({ toolCallId: id, toolName: name, input: args }) => ({ id, name, args })),
    }),
  ];
}

/** Each API issues ids and signatures of its own, so the recording's are replaced by ids that all take, and left out. */
function asIssued(transcript) {
  const ids = new Map();
  let count = 0;
  const reissue = (part) => {
    if (part.type === "tool-call") ids.set(part.toolCallId, `c${String(count++).padStart(8, "0")}`);
    if (part.type === "reasoning") return [];
    return part.toolCallId ? { ...part, toolCallId: ids.get(part.toolCallId) } : part;
  };
  return transcript.map((message) =>
    typeof message.content === "string" ? message : { ...message, content: message.content.flatMap(reissue) },
  );
}

const cases = Object.keys(adapters).flatMap((adapter) =>
  ["one-turn-bug-fix", "long-coding-task"].flatMap((name) =>
    [8000, 32_000, 128_000].map((window) => [name, adapter, window]),
  ),
);

/** Between compactions a view only grows at its end, so the first and the last of each stretch stand for all. */
async function viewsOf(name, { read, viewOf }, contextWindow, modelId) {
  const model = scriptedModel(({ text }) => prose(6 * Number(/at most (\d+) words/.exec(text)[1])), {
    modelId,
  });
  const { session, faults } = await testSession({ model, contextWindow });
  const [history, stretches] = [[], new Map()];
  for (const message of asIssued(readOutside(`transcripts/${name}.json`))) {
    if (message.role === "assistant") {
      const view = await viewOf(session, [...history]);
      stretches.set(model.calls.length, [stretches.get(model.calls.length)?.[0] ?? view, view]);
    }
    history.push(...read(message));
  }
  expect([faults, stretches.size > 1]).toEqual([[], name === "long-coding-task" || contextWindow === 8000]);
  return new Set([...stretches.values()].flat());
}

describe.skipIf(!hasOutsideData)("every API accepts the views of", () => {
  test.each(cases)("%s through %s in a window of %i", async (name, adapter, contextWindow) => {
    const usual = await viewsOf(name, adapters[adapter], contextWindow, "any");
    const forMistral = await viewsOf(name, adapters[adapter], contextWindow, "mistral-large");
    const refusals = new Set();
    for (const apiName of API_NAMES) {
      const api = standIn(apiName, { record: false, meter: () => ({ inputTokens: 1 }) });
      for (const view of apiName === "mistral" ? forMistral : usual) {
        const { accepted, rule } = await adapters[adapter].send(api, view);
        if (!accepted) refusals.add(`${apiName} ${rule}`);
      }
    }
    expect([...refusals]).toEqual([]);
  });
});
