import { readUsage } from "../inference/usage.js";
import type { MessageInput } from "../transcript/message.js";
import type { Format } from "./format.js";

interface Reply {
  readonly usage?: unknown;
  readonly finishReason?: unknown;
  readonly response?: { readonly messages?: readonly MessageInput[] };
}

/** The AI SDK's `ModelMessage`s, which are also our own. A reply is the result of one step. */
export const modelMessages: Format<MessageInput, Reply> = {
  read: (history) => history,
  apply: (plan, history) => plan.map((step) => (step.kind === "keep" ? history[step.index]! : step.message)),
  readReply: ({ usage, response, finishReason }) => ({
    messages: response?.messages ?? [],
    ...readUsage(usage),
    isCutOff: finishReason === "length",
  }),
};
