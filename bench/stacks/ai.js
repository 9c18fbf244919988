// The main peer: the AI SDK's generateText behind p-queue. Schemas are converted once, ahead of the calls.
import { generateText, isStepCount, tool, zodSchema } from "ai";
import PQueue from "p-queue";
import { fakeModel } from "../support/workload.js";
import { assessmentSchema, byHand, pathInput, PROMPTS, toolsFor } from "./by-hand.js";

export function start(options) {
  const model = fakeModel(options);
  const inputSchema = zodSchema(pathInput);
  const tools = { answer: tool({ description: "Answer.", inputSchema: zodSchema(assessmentSchema) }) };
  for (const [name, execute] of Object.entries(toolsFor(options))) {
    tools[name] = tool({ description: name, inputSchema, execute });
  }
  const withTools = { tools, stopWhen: isStepCount(6) };
  const generate = (instructions, prompt, abortSignal, toolLoop) =>
    generateText({ model, instructions, prompt, abortSignal, maxRetries: 1, ...toolLoop });
  const usageOf = ({ usage: { inputTokens, outputTokens } }) => ({ inputTokens, outputTokens });

  return byHand(options, {
    newQueue: (concurrency) => new PQueue({ concurrency }),
    async summarize(prompt, abortSignal) {
      const result = await generate(PROMPTS.compact, prompt, abortSignal);
      return { output: result.text, usage: usageOf(result) };
    },
    async assess(prompt, abortSignal) {
      const result = await generate(PROMPTS.review, prompt, abortSignal, withTools);
      return { output: result.finalStep.toolCalls[0].input, usage: usageOf(result) };
    },
  });
}
