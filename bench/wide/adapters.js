// An agent that takes twenty reviewed steps on top of a history, with each framework alone and with the adapter.
import assert from "node:assert/strict";
import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { generateText, isStepCount, tool } from "ai";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { hustleMiddleware } from "hustle-runtime/langchain";
import { createAgent, tool as langChainTool } from "langchain";
import { z } from "zod";
import { asChatModel } from "../../examples/support/as-chat-model.js";
import { text } from "../support/workload.js";
import { model, openSession } from "./rigs.js";

const STEPS = 20;
const schema = z.object({ command: z.string() });
const output = text(1000);

const frameworks = {
  "AI SDK"(agentModel, execute, texts, session) {
    const messages = texts.map((content, at) => ({ role: at % 2 ? "user" : "assistant", content }));
    const tools = { bash: tool({ inputSchema: schema, execute }) };
    const hooks = session && hustleHooks(session);
    return () =>
      generateText({ model: agentModel, messages, tools, stopWhen: isStepCount(STEPS + 1), ...hooks });
  },
  LangChain(agentModel, execute, texts, session) {
    const messages = texts.map((content, at) =>
      at % 2 ? new HumanMessage(content) : new AIMessage(content),
    );
    const tools = [langChainTool(execute, { name: "bash", description: "Run a command.", schema })];
    const agent = createAgent({
      model: asChatModel(agentModel),
      tools,
      middleware: session ? [hustleMiddleware(session)] : [],
    });
    return () => agent.invoke({ messages }, { recursionLimit: STEPS * 10 });
  },
};

export const adapterCases = Object.entries(frameworks).flatMap(([framework, build]) =>
  [false, true].map((isAdapted) => ({
    name: `${STEPS} steps of ${framework}, ${isAdapted ? "with the adapter" : "alone"}`,
    size: 500,
    unit: "messages",
    async prepare(count) {
      let ran = 0;
      const agentModel = model(() =>
        ran < STEPS ? { calls: [{ toolName: "bash", input: { command: "ls" } }] } : "Done.",
      );
      const session = isAdapted ? (await openSession()).session : undefined;
      const run = build(
        agentModel,
        () => (ran++, output),
        Array.from({ length: count }, () => text(400)),
        session,
      );
      return () => run().then(() => assert.equal(ran, STEPS));
    },
  })),
);
