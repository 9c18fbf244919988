// LangChain's summarizationMiddleware and autoModeMiddleware, with their defaults. Their hooks are called from
// the same agent loop as the other stacks', so that the agent's own requests are alike.
//
// By default the summarizer reads only the last 4,000 tokens of what it replaces. The reviewer is meant to be a
// decision model with prices of its own; here the agent's model plays it, and answers with a number alone.
import { BaseDecisionModel } from "@langchain/core/decisions";
import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { generateText } from "ai";
import { autoModeMiddleware, summarizationMiddleware } from "langchain";
import { blocksOf, partText, textOf } from "../../../test/strict/wire.js";
import { COMPACT_AT } from "../replay.js";

class Classifier extends BaseDecisionModel {
  lc_namespace = ["bench"];

  constructor(ask) {
    super({ model: "agent" });
    this.ask = ask;
  }

  async _classify({ messages, tool_call }, { is_risky }) {
    const shown = messages.map(({ type, text, tool_calls = [] }) =>
      [`${type}: ${text}`, ...tool_calls.map(callText)].join("\n"),
    );
    const noul = Number(await this.ask([is_risky.instructions, ...shown, callText(tool_call)].join("\n\n")));
    const answers = { is_risky: { type: "noul", noul } };
    return { answers, nouls: answers };
  }
}

const callText = ({ name, args }) => name + JSON.stringify(args);

/** Each keeps the position of the AI SDK message that it came from in its id. */
function toLangChain({ role, content }, at) {
  const parts = blocksOf(content);
  const ofType = (type) => parts.filter((part) => part.type === type);
  if (role === "user") return new HumanMessage({ id: `${at}`, content: textOf(parts) });
  if (role === "tool") {
    return parts.map(
      (part) => new ToolMessage({ id: `${at}`, tool_call_id: part.toolCallId, content: partText(part) }),
    );
  }
  const tool_calls = ofType("tool-call").map(({ toolCallId, toolName, input }) => ({
    id: toolCallId,
    name: toolName,
    args: input,
  }));
  return new AIMessage({ id: `${at}`, content: textOf(ofType("text")), tool_calls });
}

export function langchain({ model, provider, described, schemas }) {
  let failure;
  const ask = (key) => async (prompt) => {
    const asked = generateText({ model, prompt, providerOptions: provider.settings(key) });
    // The middleware would turn a failure into a summary that costs nothing.
    asked.catch((error) => (failure = error));
    return (await asked).text;
  };
  const summarization = summarizationMiddleware({
    model: { invoke: async (prompt) => new AIMessage(await ask("summary")(prompt)) },
    trigger: { tokens: COMPACT_AT },
  });
  // It picks tools by name alone, so reads can be left out, but not the edits that stay in the workspace.
  const autoMode = autoModeMiddleware({
    tools: Object.keys(schemas).filter((name) => !described[name]?.reads),
    classifier: new Classifier(ask("review")),
  });
  let messages = [];
  let seen = 0;
  let summary = [];
  let cut = 0;

  const hooks = {
    async prepareStep({ initialMessages, responseMessages }) {
      const history = [...initialMessages, ...responseMessages];
      messages.push(...history.slice(seen).flatMap((message, at) => toLangChain(message, seen + at)));
      seen = history.length;
      const update = await summarization.beforeModel(
        { messages },
        { context: summarization.contextSchema.parse({}) },
      );
      if (failure) throw failure;
      if (update) {
        messages = update.messages.slice(1);
        summary = [{ role: "user", content: messages[0].text }];
        cut = Number(messages[1].id);
      }
      return { messages: [...summary, ...history.slice(cut)] };
    },
    async toolApproval({ toolCall: { toolCallId, toolName, input } }) {
      const request = {
        toolCall: { id: toolCallId, name: toolName, args: input },
        state: { messages },
        runtime: {},
      };
      return (await autoMode.wrapToolCall(request, () => undefined)) ? "user-approval" : "not-applicable";
    },
  };
  return { name: "LangChain", hooks: () => hooks };
}
