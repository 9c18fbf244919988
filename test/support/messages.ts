export const system = (content) => ({ role: "system", content });
export const user = (content) => ({ role: "user", content });
export const assistant = (...parts) => ({
  role: "assistant",
  content: parts.map((part) => (typeof part === "string" ? { type: "text", text: part } : part)),
});
export const tool = (...content) => ({ role: "tool", content });
export const call = (toolCallId, input = {}) => ({ type: "tool-call", toolCallId, toolName: "bash", input });
export const result = (toolCallId, value) => ({
  type: "tool-result",
  toolCallId,
  toolName: "bash",
  output: typeof value === "string" ? { type: "text", value } : value,
});

export const prose = (length) =>
  "the quick brown fox jumps over it ".repeat(length / 30 + 1).slice(0, length);

/** `count` calls with their results. Each result starts with a label such as `<r7>`. */
export const toolSteps = (count, { from = 0, length = 600 } = {}) =>
  Array.from({ length: count }, (_, at) => [
    assistant(call(`c${from + at}`, { command: "make" })),
    tool(result(`c${from + at}`, `<r${from + at}> ${prose(length)}`)),
  ]).flat();

export const workLog = (steps = 20) => [user("Fix the build. Never push to main."), ...toolSteps(steps)];

export const partsOf = (message) => (typeof message.content === "string" ? [] : message.content);

/** The ids of results and approval responses that have no call or request before them. */
export function orphans(messages) {
  const known = new Set();
  return messages.flatMap(partsOf).flatMap(({ type, toolCallId, approvalId }) => {
    if (type === "tool-call") known.add(toolCallId);
    if (type === "tool-approval-request") known.add(approvalId);
    const id = {
      "tool-result": toolCallId,
      "tool-approval-request": toolCallId,
      "tool-approval-response": approvalId,
    }[type];
    return id === undefined || known.has(id) ? [] : [id];
  });
}

/** The labels, such as `<7>`, in any text or messages. */
export const labelsIn = (value) => JSON.stringify(value).match(/<\d+>/g) ?? [];
