/** AI SDK messages as a format of the host's own. A reply is `{ message, inputTokens? }`. */
export const plainFormat = {
  read: (history) => history,
  apply: (plan, history) => plan.map((step) => (step.kind === "keep" ? history[step.index] : step.message)),
  readReply: ({ message, inputTokens }) => ({ messages: [message], inputTokens }),
};
