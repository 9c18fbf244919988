// Dresses an AI SDK model as a LangChain chat model, so that the LangChain example takes the same options as
// the others. In your own agent, use ChatOpenAI, ChatAnthropic or the like.
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";

class ChatModel extends BaseChatModel {
  constructor(inner, tools) {
    super({});
    Object.assign(this, { inner, tools, model: inner.modelId });
  }

  _llmType() {
    return "example";
  }

  bindTools(tools) {
    const functions = tools.map((tool) => convertToOpenAITool(tool).function);
    return new ChatModel(
      this.inner,
      functions.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        inputSchema: parameters,
      })),
    );
  }

  async _generate(messages, { signal }) {
    const { content, usage, finishReason } = await this.inner.doGenerate({
      prompt: messages.map(toPrompt).reduce(withResultsJoined, []),
      tools: this.tools,
      abortSignal: signal,
    });
    const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("");
    const message = new AIMessage({
      content: text,
      tool_calls: content.flatMap(({ type, toolCallId, toolName, input }) =>
        type === "tool-call" ? { id: toolCallId, name: toolName, args: JSON.parse(input) } : [],
      ),
      usage_metadata: { input_tokens: usage.inputTokens.total, output_tokens: usage.outputTokens.total },
      response_metadata: { finish_reason: finishReason.unified },
    });
    return { generations: [{ text, message }] };
  }
}

/** A provider expects the results of one reply's calls in one message. */
function withResultsJoined(prompt, message) {
  const last = prompt.at(-1);
  if (message.role === "tool" && last?.role === "tool") last.content.push(...message.content);
  else prompt.push(message);
  return prompt;
}

function toPrompt({ type, content, text, name, tool_calls = [], tool_call_id }) {
  if (type === "system") return { role: "system", content: text };
  if (type === "tool") {
    return {
      role: "tool",
      content: [
        {
          type: "tool-result",
          toolCallId: tool_call_id,
          toolName: name,
          output: { type: "text", value: text },
        },
      ],
    };
  }
  if (type === "human" && Array.isArray(content)) return { role: "user", content };
  const calls = tool_calls.map((call) => ({
    type: "tool-call",
    toolCallId: call.id,
    toolName: call.name,
    input: call.args,
  }));
  return {
    role: type === "ai" ? "assistant" : "user",
    content: [...(text ? [{ type: "text", text }] : []), ...calls],
  };
}

export const asChatModel = (model) => new ChatModel(model);
