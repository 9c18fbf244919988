import { generateText, tool as sdkTool } from "ai";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { hustleMiddleware } from "hustle-runtime/langchain";
import { scriptedModel } from "hustle-runtime/testing";
import { createAgent, tool } from "langchain";
import { expect, test } from "vitest";
import { asChatModel } from "../../examples/support/as-chat-model.js";
import { bash, commandInput } from "../support/agents.js";
import { briefOf } from "../support/reviews.js";
import { testSession } from "../support/rig.js";

const description = "Runs on the production host.";
const execute = async () => "ok";

test.each([
  [
    "the AI SDK",
    (session, model) => {
      const tools = { bash: sdkTool({ description, inputSchema: commandInput, execute }) };
      return generateText({ model, tools, prompt: "Go.", ...hustleHooks(session) });
    },
  ],
  [
    "LangChain",
    (session, model) => {
      const tools = [tool(execute, { name: "bash", description, schema: commandInput })];
      const agent = createAgent({
        model: asChatModel(model),
        tools,
        middleware: [hustleMiddleware(session)],
      });
      return agent.invoke({ messages: "Go." });
    },
  ],
])("the reviewer is shown a tool's description, from %s", async (_, run) => {
  const { session, model } = await testSession();
  await run(session, scriptedModel([bash("make"), "Done."]));
  expect(briefOf(model.calls[0]).action).toEqual({
    toolName: "bash",
    description,
    input: { command: "make" },
  });
});
