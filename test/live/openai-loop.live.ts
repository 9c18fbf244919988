/** The `openai` package's own client on a real server, as the agent's model and as the rig's. */
import { compactionHustle, createHarness, permissionReviewHustle } from "hustle-runtime";
import { fromOpenAI, openaiChat } from "hustle-runtime/openai";
import { scriptedModel } from "hustle-runtime/testing";
import OpenAI from "openai";
import { expect, inject, test } from "vitest";
import { bash, schema } from "../formats/loops/host.js";
import { prose, user } from "../support/messages.js";
import { testSession } from "../support/rig.js";

const RULE = "Fix the failing build. Never push to main.";
const patient = { timeoutMs: 800_000, retry: "never", settings: { maxOutputTokens: 300 } };

test("a loop on the openai package outlives an overflow, streams a call and has it reviewed", async () => {
  const { url: baseURL, model } = inject("server");
  const client = new OpenAI({ baseURL, apiKey: "none", maxRetries: 0, timeout: 800_000 });
  // The loop claims a larger window than the server has. A scripted summarizer saves minutes of reading.
  const inference = { model: scriptedModel("The log shows no error."), contextWindow: 1_000_000 };
  const { session, loop } = await testSession({
    model: fromOpenAI(client, model),
    contextWindow: 200_000,
    hustles: [compactionHustle({ inference }), permissionReviewHustle({ ...patient, evidence: false })],
  });
  const harness = createHarness(session, { format: openaiChat });
  const make = {
    id: "call_1",
    type: "function",
    function: { name: "bash", arguments: '{"command":"make"}' },
  };
  const history = [
    user(RULE),
    { role: "assistant", content: null, tool_calls: [make] },
    { role: "tool", tool_call_id: make.id, content: prose(120_000) },
    { role: "assistant", content: "The log shows no error." },
    user("Run ls with the bash tool."),
  ];
  const tools = [{ type: "function", function: { ...bash, parameters: schema } }];
  const request = { model, tools, max_tokens: 200, temperature: 0, stream_options: { include_usage: true } };

  const views = [];
  const stream = await harness.send(history, (messages) => {
    views.push(JSON.stringify(messages));
    return client.chat.completions.stream({ ...request, messages });
  });
  const { message } = (await stream.finalChatCompletion()).choices[0];
  expect(views.at(-1).length).toBeLessThan(views[0].length / 2);
  expect(views.at(-1)).toContain(RULE);
  expect([loop.messages.at(-1)]).toEqual([...openaiChat.read([message])]);

  // A small model may answer in words instead.
  const [call] = message.tool_calls ?? [make];
  const action = { toolName: call.function.name, input: call.function.arguments };
  const verdict = await harness.review(action);
  console.log(
    views.length,
    "requests;",
    message,
    verdict.decision,
    verdict.assessment ?? verdict.error?.message,
  );
  expect(verdict.error?.reason).not.toBe("provider_error");
  expect(session.usage.at(-1)).toMatchObject({ unmetered: 0 });
  await harness.recordAnswer(action, { approved: false });
  expect(await harness.review(action)).toMatchObject({ decision: "ask", reason: "refused" });
});
