import type { Step } from "../conversation/view.js";
import type { Usage } from "../inference/usage.js";
import type { Message, MessageInput } from "../transcript/message.js";

export type { Step };

/** How a harness reads one kind of message. A format is pure: it reads a history, and applies a plan to it. */
export interface Format<HostMessage, Reply = unknown> {
  /** The history as AI SDK model messages. A generator lets the harness give way to the event loop as it reads. */
  read(history: readonly HostMessage[]): Iterable<MessageInput>;
  /** The view. A step's `index` counts what `read` gave, and what a step keeps must be the host's own object. */
  apply(plan: readonly Step[], history: readonly HostMessage[]): HostMessage[];
  /** What a reply adds to the history, and the provider's counts. `inputTokens` includes the cached ones. */
  readReply(reply: Reply): Usage & { messages: readonly HostMessage[]; isCutOff?: boolean };
  /** Where in `history` each message that `read` gives begins. Needed only if they are not one for one. */
  sources?(history: readonly HostMessage[]): number[];
  /** Whether the format itself shows that the user did not write this user-role message. */
  isByHost?(message: Message): boolean;
  /** A call's input as its tool will get it, if the format encodes it. */
  readInput?(input: unknown): unknown;
  /** For a reply that comes as a stream. */
  readonly events?: Events<Reply>;
}

/** How to read the events of a streamed reply. */
export interface Events<Reply, Event = unknown> {
  /** Whether it comes before the model has begun, so that the request could still be sent again unnoticed. */
  isPrelude(event: Event): boolean;
  /** The failure that it reports, if the SDK does not throw that by itself. */
  errorOf?(event: Event): unknown;
  /** Nothing, if the stream broke off. */
  assemble(events: readonly Event[]): Reply | undefined;
}
