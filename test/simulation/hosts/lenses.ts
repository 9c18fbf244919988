/** The ways in which real hosts pass a history. Each gets the whole of it, as the user would tell it. */
import { pruneMessages } from "ai";

const window = (truth, length) => {
  const from = truth.findLastIndex((message, at) => at <= truth.length - length && message.role !== "tool");
  return truth.slice(Math.max(0, from));
};

const blank = (message) => ({
  ...message,
  content: message.content.map((part) => ({ ...part, output: { type: "text", value: "[cleared]" } })),
});

export const lenses = {
  whole: (truth) => truth,
  window: (truth, { windowLength }) => window(truth, windowLength),
  firstAndWindow: (truth, { windowLength }) => [...new Set([truth[0], ...window(truth, windowLength)])],
  blanked: (truth) =>
    truth.map((message, at) => (message.role === "tool" && at < truth.length - 3 ? blank(message) : message)),
  pruned: (truth) => pruneMessages({ messages: truth, toolCalls: "before-last-2-messages" }),
  /** Only the latest prompt, and the steps since. */
  turn: (truth) => truth.slice(truth.findLastIndex(({ role }) => role === "user")),
  /** The last view, and what has come since. After an edit, such a host goes back to what it has stored. */
  handedBack: (truth, { lastView: { messages, of } }) =>
    of.length <= truth.length && of.every((message, at) => message === truth[at])
      ? [...messages, ...truth.slice(of.length)]
      : truth,
};
