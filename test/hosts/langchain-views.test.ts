import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { hustleMiddleware } from "hustle-runtime/langchain";
import { expect, test } from "vitest";
import { prose } from "../support/messages.js";
import { testSession } from "../support/rig.js";

async function step(session, messages, reply = new AIMessage("Done.")) {
  let view;
  await hustleMiddleware(session).wrapModelCall({ messages, tools: [], runtime: {} }, (request) => {
    view = request.messages;
    return reply;
  });
  return view;
}

const search = [
  { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "okapi" } },
  { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [] },
];

test("a pinned call keeps the reasoning and the signature without which its provider refuses it", async () => {
  const { session } = await testSession({ contextWindow: 4000, compaction: { pin: ["todo"] } });
  const calls = ["todo", "bash"].map((name) => ({ id: name, name, args: {} }));
  const thinking = { type: "thinking", thinking: "Hm.", signature: "" };
  const needed = { reasoning_content: "Hm.", __gemini_function_call_thought_signatures__: { todo: "SIG" } };
  const [, pinned] = await step(session, [
    new HumanMessage("Go."),
    new AIMessage({
      content: [thinking, { type: "text", text: "Planning." }, ...search],
      tool_calls: calls,
      additional_kwargs: { ...needed, tool_calls: [{ id: "bash" }] },
    }),
    ...calls.map(({ id }) => new ToolMessage({ tool_call_id: id, name: id, content: "ok" })),
    new AIMessage(prose(20_000)),
    new HumanMessage("Next."),
  ]);
  expect([pinned.content, pinned.tool_calls, pinned.additional_kwargs]).toEqual([
    [thinking],
    [calls[0]],
    needed,
  ]);
});

test("a recent reply loses its signed reasoning, and not what the provider's search found", async () => {
  const { session } = await testSession({ contextWindow: 32_000 });
  const rest = [...search, { type: "text", text: "Found." }];
  const view = await step(session, [
    new HumanMessage("Go."),
    new AIMessage(prose(150_000)),
    new HumanMessage("Search."),
    new AIMessage({ content: [{ type: "thinking", thinking: "Hm.", signature: "SIG" }, ...rest] }),
    new HumanMessage("Next."),
  ]);
  expect(view.at(-2).content).toEqual(rest);
});

test("a count that is summed over a provider's searches corrects nothing", async () => {
  const { session, loop } = await testSession();
  const reply = new AIMessage({
    content: [...search, { type: "text", text: "Found." }],
    response_metadata: { model_provider: "anthropic" },
    usage_metadata: { input_tokens: 45_000, output_tokens: 10, total_tokens: 45_010 },
  });
  await step(session, [new HumanMessage("Search.")], reply);
  expect(loop.tokens).toBeLessThan(10_000);
});

const base64 = Buffer.from("An okapi.").toString("base64");

test.each([
  { type: "text-plain", data: base64 },
  { type: "document", source: { type: "text", media_type: "text/plain", data: "An okapi." } },
  { type: "file", file: { file_data: `data:text/plain;base64,${base64}` } },
  { type: "input_file", file_data: `data:text/plain;base64,${base64}` },
])("the summarizer reads the text of a $type block", async (block) => {
  const { session, model } = await testSession({ contextWindow: 8000 });
  const attached = new HumanMessage({ content: [block] });
  const [summary] = await step(session, [attached, new AIMessage(prose(40_000)), new HumanMessage("Next.")]);
  expect(model.calls[0].text).toContain("An okapi.");
  expect(summary.text).not.toContain("An okapi.");
});
