/** One request to a host's agent, over all its steps. `send` is not told where one begins, and reads that off the history. */
import type { OriginOf } from "../conversation/host-history.js";
import type { Origin } from "../conversation/records.js";
import type { Format } from "../formats/format.js";
import type { Call } from "../supervisor/call.js";
import type { Message } from "../transcript/message.js";

export type HostOrigin<HostMessage> = Origin | ((message: HostMessage, index: number) => Origin);

export interface HostRequest {
  readonly call: Call;
  /** For the history of its latest step. */
  originOf: OriginOf;
  /** Those of its latest reply. */
  toolCallIds: readonly string[];
}

/** `origin` knows the host's messages, and a loop knows only ours. */
export function originsIn<HostMessage>(
  history: readonly HostMessage[],
  format: Pick<Format<HostMessage>, "sources">,
  origin: HostOrigin<HostMessage> = "user",
): OriginOf {
  if (typeof origin === "string") return () => origin;
  let sources: number[] | undefined;
  return (_, index) => {
    const at = (sources ??= format.sources?.(history))?.[index] ?? index;
    return origin(history[at]!, at);
  };
}

/**
 * A request begins with a user-role message, though a prefill or a system message may follow that. Among a step's
 * results it takes the user's own words, since hosts put their reminders there.
 */
export function beginsRequest(messages: readonly Message[], originOf: OriginOf): boolean {
  const end = messages.findLastIndex((message) => message?.role === "user" || message?.role === "tool");
  if (messages[end]?.role !== "user") return false;
  const before = messages.findLastIndex(
    (message, at) => at < end && (message?.role === "assistant" || message?.role === "tool"),
  );
  if (messages[before]?.role !== "tool") return true;
  return messages
    .slice(before + 1, end + 1)
    .some((message, at) => message?.role === "user" && originOf(message, before + 1 + at) === "user");
}
