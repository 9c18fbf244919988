// Bare async functions: no framework and no queue, and on SQLite one commit for each turn of the event loop.
import { fakeModel } from "../support/workload.js";
import { assessmentSchema, byHand, PROMPTS, toolsFor } from "./by-hand.js";

export function start(options) {
  const model = fakeModel(options);
  const tools = toolsFor(options);
  const noQueue = { add: (work) => work() };
  const opening = (system, text) => [
    { role: "system", content: system },
    { role: "user", content: [{ type: "text", text }] },
  ];

  return byHand(
    { ...options, groupsCommits: true },
    {
      newQueue: () => noQueue,
      async summarize(input, abortSignal) {
        const { content, usage } = await model.doGenerate({
          prompt: opening(PROMPTS.compact, input),
          abortSignal,
        });
        return { output: content[0].text, usage };
      },
      async assess(input, abortSignal) {
        for (const prompt = opening(PROMPTS.review, input); ;) {
          const { content, usage } = await model.doGenerate({ prompt, tools: [], abortSignal });
          if (content[0].toolName === "answer") {
            return { output: assessmentSchema.parse(JSON.parse(content[0].input)), usage };
          }
          const results = content.map((call) => ({
            ...call,
            output: { value: tools[call.toolName](JSON.parse(call.input)) },
          }));
          prompt.push({ role: "assistant", content }, { role: "tool", content: results });
        }
      },
    },
  );
}
