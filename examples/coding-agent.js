// A coding agent in the terminal, on the AI SDK. With the stand-in model, try "$ ls" and "$ rm -r build".
import { generateText, isStepCount, tool } from "ai";
import { compactionHustle, defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { print, readCommandLine } from "./support/command-line.js";
import { bash, confirm, prompt } from "./support/terminal.js";

const { model, contextWindow } = await readCommandLine("node examples/coding-agent.js [options]");
const rig = defineRig({
  loops: [{ name: "assistant", model, contextWindow }],
  store: memoryStore(),
  hustles: [compactionHustle({ participation: "background" }), permissionReviewHustle()],
});
const session = await rig.openSession({ workspace: "." });
session.on("fault", (error) => print(`[${error.message}]`));

const tools = { bash: tool({ description: bash.description, inputSchema: bash.schema, execute: bash.run }) };
const messages = [];

for (let line; (line = await prompt("> ")) !== undefined;) {
  let next = { role: "user", content: line };
  while (next.content.length > 0) {
    messages.push(next);
    const result = await generateText({
      model,
      instructions: "You are a coding agent. Use bash to look at and change the working directory.",
      messages,
      tools,
      stopWhen: isStepCount(100),
      ...hustleHooks(session),
    });
    messages.push(...result.responseMessages);
    if (result.text) print(result.text);

    next = { role: "tool", content: [] };
    for (const { type, approvalId, toolCall, reason } of result.finalStep.content) {
      if (type !== "tool-approval-request") continue;
      next.content.push({
        type: "tool-approval-response",
        approvalId,
        approved: await confirm(toolCall.input, reason),
      });
    }
  }
}
await rig.shutdown();
