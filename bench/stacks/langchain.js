// A LangChain chat model behind p-queue, with a hand-written tool loop, which is faster than createAgent.
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, HumanMessage, SystemMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import PQueue from "p-queue";
import { oneTurn, reply } from "../support/workload.js";
import { assessmentSchema, byHand, pathInput, PROMPTS, toolsFor } from "./by-hand.js";

class FakeChatModel extends BaseChatModel {
  _llmType() {
    return "fake";
  }

  async _generate(messages, { hasTools }) {
    await this.wait();
    const results = messages.filter(({ type }) => type === "tool").map(({ content }) => content);
    const { text = "", calls = [] } = reply({ hasTools, results, burns: this.burns });
    return {
      generations: [
        {
          text,
          message: new AIMessage({
            content: text,
            tool_calls: calls.map(({ id, name, input }) => ({ type: "tool_call", id, name, args: input })),
          }),
        },
      ],
    };
  }
}

export function start(options) {
  const model = Object.assign(new FakeChatModel({}), { wait: options.wait ?? oneTurn, burns: options.burns });
  const tools = Object.fromEntries(
    Object.entries(toolsFor(options)).map(([name, run]) => [name, tool(run, { name, schema: pathInput })]),
  );

  return byHand(options, {
    newQueue: (concurrency) => new PQueue({ concurrency }),
    async summarize(input, signal) {
      return {
        output: (
          await model.invoke([new SystemMessage(PROMPTS.compact), new HumanMessage(input)], { signal })
        ).text,
      };
    },
    async assess(input, signal) {
      for (const messages = [new SystemMessage(PROMPTS.review), new HumanMessage(input)]; ;) {
        const message = await model.invoke(messages, { signal, hasTools: true });
        if (message.tool_calls[0].name === "answer") {
          return { output: assessmentSchema.parse(message.tool_calls[0].args) };
        }
        messages.push(
          message,
          ...(await Promise.all(message.tool_calls.map((call) => tools[call.name].invoke(call)))),
        );
      }
    },
  });
}
