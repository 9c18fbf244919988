/** The wire format that OpenAI Chat and Mistral share. */
import { blocksOf, neutralCall, pieces, textOf, textOrMedia, toolCall, toolResult } from "../wire.js";

export const callsOf = (message) => message.tool_calls ?? [];

export const declared = ({ tools = [], response_format }) => ({
  functions: tools.flatMap((tool) => tool.function ?? []),
  format: response_format?.json_schema,
});

/** Each message other than a result, with the results that come right after it. */
export function exchanges(messages) {
  const groups = [{ message: {}, results: [] }];
  for (const message of messages) {
    if (message.role === "tool") groups.at(-1).results.push(message);
    else groups.push({ message, results: [] });
  }
  return groups;
}

function partsOf(message) {
  if (message.role === "tool") return [toolResult(message.tool_call_id, textOf(message.content))];
  return [
    ...blocksOf(message.content).map((block) =>
      block.type === "thinking" ? { type: "reasoning", text: textOf(block.thinking) } : textOrMedia(block),
    ),
    ...callsOf(message).map(({ id, function: call }) => toolCall(id, call.name, call.arguments)),
  ];
}

export const chatCompletions = ({ callId, content }) => ({
  path: /\/chat\/completions$/,

  read(body) {
    const { functions, format } = declared(body);
    return neutralCall(
      body.messages.map((message) => [message.role, partsOf(message)]),
      functions.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
      format?.schema,
    );
  },

  write(reply, { model }, server) {
    const { inputTokens, outputTokens, cacheRead } = reply.usage;
    const message = { role: "assistant", content: content(reply) };
    if (reply.calls.length > 0) {
      message.tool_calls = reply.calls.map((call) => ({
        id: callId(++server.serial),
        type: "function",
        function: call,
      }));
    }
    const finish_reason = reply.finish.replace("-", "_");
    return {
      id: `chatcmpl-${++server.serial}`,
      object: "chat.completion",
      created: 1,
      model,
      choices: [{ index: 0, message, finish_reason }],
      usage: {
        prompt_tokens: inputTokens,
        completion_tokens: outputTokens,
        total_tokens: inputTokens + outputTokens,
        prompt_tokens_details: { cached_tokens: cacheRead },
      },
    };
  },

  events({ choices: [{ message, finish_reason }], usage, ...head }) {
    const chunk = (delta, finish_reason = null) => ({
      ...head,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta, finish_reason }],
    });
    const contents = Array.isArray(message.content) ? [message.content] : pieces(message.content ?? "");
    return [
      chunk({ role: "assistant", content: "" }),
      ...contents.map((content) => chunk({ content })),
      ...callsOf(message).map((call, index) => chunk({ tool_calls: [{ index, ...call }] })),
      { ...chunk({}, finish_reason), usage },
      "[DONE]",
    ];
  },
});
