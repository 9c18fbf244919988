// The terminal agent on LangChain. With the stand-in model, try "$ ls" and "$ rm -r build".
import { Command, MemorySaver } from "@langchain/langgraph";
import { compactionHustle, defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
import { fromLangChain, hustleMiddleware } from "hustle-runtime/langchain";
import { createAgent, tool } from "langchain";
import { asChatModel } from "./support/as-chat-model.js";
import { print, readCommandLine } from "./support/command-line.js";
import { bash, confirm, prompt } from "./support/terminal.js";

const { model, contextWindow } = await readCommandLine("node examples/langchain-agent.js [options]");
const chatModel = asChatModel(model);
const rig = defineRig({
  loops: [{ name: "assistant", model: fromLangChain(chatModel), contextWindow }],
  store: memoryStore(),
  hustles: [compactionHustle(), permissionReviewHustle()],
});
const session = await rig.openSession({ workspace: "." });

const agent = createAgent({
  model: chatModel,
  systemPrompt: "You are a coding agent. Use bash to look at and change the working directory.",
  tools: [tool(bash.run, { name: "bash", description: bash.description, schema: bash.schema })],
  middleware: [hustleMiddleware(session)],
  checkpointer: new MemorySaver(),
});
const config = { configurable: { thread_id: session.id }, recursionLimit: 300 };

for (let line; (line = await prompt("> ")) !== undefined;) {
  let state = await agent.invoke({ messages: [{ role: "user", content: line }] }, config);
  while (state.__interrupt__) {
    const decisions = [];
    for (const { args, description } of state.__interrupt__[0].value.actionRequests) {
      decisions.push({ type: (await confirm(args, description)) ? "approve" : "reject" });
    }
    state = await agent.invoke(new Command({ resume: { decisions } }), config);
  }
  print(state.messages.at(-1).text);
}
await rig.shutdown();
