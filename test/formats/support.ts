import Anthropic from "@anthropic-ai/sdk";
import { createHarness } from "hustle-runtime";
import { anthropicMessages, fromAnthropic } from "hustle-runtime/anthropic";
import { fromOpenAI, openaiChat, openaiResponses } from "hustle-runtime/openai";
import OpenAI from "openai";
import { standIn } from "../strict/stand-in.js";
import { prose } from "../support/messages.js";
import { testSession } from "../support/rig.js";

const openai = (fetch) => new OpenAI({ fetch, apiKey: "test", baseURL: "http://127.0.0.1/v1" });

/** Each vendor's real client, and how a host of it writes its history. */
export const VENDORS = [
  {
    name: "openai-chat",
    format: openaiChat,
    model: "gpt-5",
    connect: openai,
    asModel: (client) => fromOpenAI(client, "gpt-5"),
    endpoint: (client) => client.chat.completions,
    body: (messages) => ({ model: "gpt-5", messages }),
    added: (reply) => [reply.choices[0].message],
    final: (helper) => helper.finalChatCompletion(),
    eventName: "chunk",
    calls: (item) => item.tool_calls?.map(({ id }) => id) ?? [],
    results: (ids, content) => ids.map((tool_call_id) => ({ role: "tool", tool_call_id, content })),
  },
  {
    name: "openai-responses",
    format: openaiResponses,
    model: "gpt-5",
    connect: openai,
    asModel: (client) => fromOpenAI(client, "gpt-5", { api: "responses" }),
    endpoint: (client) => client.responses,
    body: (input) => ({ model: "gpt-5", input, store: false, include: ["reasoning.encrypted_content"] }),
    added: (reply) => reply.output,
    final: (helper) => helper.finalResponse(),
    eventName: "event",
    calls: (item) => (item.type === "function_call" ? [item.call_id] : []),
    results: (ids, output) => ids.map((call_id) => ({ type: "function_call_output", call_id, output })),
  },
  {
    name: "anthropic",
    format: anthropicMessages,
    model: "claude-sonnet-5-5",
    connect: (fetch) => new Anthropic({ fetch, apiKey: "test", baseURL: "http://127.0.0.1" }),
    asModel: (client) => fromAnthropic(client, "claude-sonnet-5-5"),
    endpoint: (client) => client.messages,
    body: (messages) => ({ model: "claude-sonnet-5-5", max_tokens: 1024, messages }),
    added: ({ content }) => [{ role: "assistant", content }],
    final: (helper) => helper.finalMessage(),
    eventName: "streamEvent",
    calls: ({ content }) => content.filter(({ type }) => type === "tool_use").map(({ id }) => id),
    results: (ids, content) => [
      { role: "user", content: ids.map((tool_use_id) => ({ type: "tool_result", tool_use_id, content })) },
    ],
  },
];
export const [CHAT, RESPONSES, ANTHROPIC] = VENDORS;

export const MAKE = { toolName: "bash", input: { command: "make" } };
export const WORKING = { reasoning: "Let me see.", text: "Building.", calls: [MAKE] };

/** A harness whose agent is on a stand-in, and whose hustles are on a scripted model. */
export async function setUp(vendor, { agent = WORKING, serverWindow = 200_000, origin, ...options } = {}) {
  const api = standIn(vendor.name, { script: agent, contextWindow: serverWindow });
  const endpoint = vendor.endpoint(vendor.connect((...request) => api.fetch(...request)));
  const opened = await testSession(options);
  const harness = createHarness(opened.session, { format: vendor.format, origin });
  const views = [];
  const create = (view) => (views.push(view), endpoint.create(vendor.body(view)));

  /** Adds `count` replies to `history`, each with the results of its calls. */
  async function work(history, count, output = prose(2000)) {
    for (let step = 0; step < count; step++) {
      const added = vendor.added(await harness.send(history, create));
      history.push(...added, ...vendor.results(added.flatMap(vendor.calls), output));
    }
    return history;
  }

  async function records() {
    await opened.session.idle();
    return opened.rig.readSession(opened.session.id);
  }
  return { ...opened, api, endpoint, harness, views, create, work, records };
}
