import type { Step } from "../conversation/view.js";
import type { Message, MessageInput } from "../transcript/message.js";

export type { Step };

/** How a harness reads one kind of message. A format is pure: it reads a history, and applies a plan to it. */
export interface Format<HostMessage, Reply = unknown> {
  /** The history as AI SDK model messages. */
  read(history: readonly HostMessage[]): readonly MessageInput[];
  /** The view. A step's `index` counts what `read` gave, and what a step keeps must be the host's own object. */
  apply(plan: readonly Step[], history: readonly HostMessage[]): HostMessage[];
  /** What a reply adds to the history, and the provider's count of its input. */
  readReply(reply: Reply): { messages: readonly HostMessage[]; inputTokens: number | undefined };
  /** Whether the format itself shows that the user did not write this user-role message. */
  isByHost?(message: Message): boolean;
}
