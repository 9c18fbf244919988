/** Chooses the recent messages that a compaction leaves as they are. All sizes here are estimated tokens. */
import { isHostsOwn, type Entry } from "../../conversation/history.js";
import { sum } from "../../support/data.js";
import { partsOf, type Message } from "../../transcript/message.js";
import { lastStepOf, type PairedCall } from "../../transcript/pairing.js";
import { estimatePart } from "../../transcript/tokens.js";

const MIN_CLIPPED_TOKENS = 48;

export interface Tail {
  /** The index of its first entry. */
  readonly from: number;
  readonly clipTokens?: number | undefined;
}

/** The longest tail within `keep`. The last group and pending calls may exceed that, up to `room`. */
export function chooseTail(
  entries: readonly Entry[],
  calls: readonly PairedCall[],
  keep: number,
  room: number,
): Tail {
  const messages = entries.map(({ message }) => message);
  const inGroup = groupInteriors(messages, calls);
  // The host's notes after the latest results go with them, since the agent has seen neither.
  const beforeNotes = entries.findLastIndex((entry) => !isHostsOwn(entry));
  if (messages[beforeNotes]?.role === "tool") inGroup.fill(true, beforeNotes);
  const step = lastStepOf(messages);
  const pendingFrom = calls.find((call) => call.at >= step && !call.answered)?.at ?? Infinity;
  let from = messages.length;
  let tokens = 0;
  for (let at = messages.length - 1; at >= 0; at--) {
    // A system message stays in any case, and has been allowed for.
    if (messages[at]!.role !== "system") tokens += entries[at]!.tokens;
    if (inGroup[at] && at > 0) continue;
    const isLastGroup = from === messages.length;
    if (tokens <= (isLastGroup || from > pendingFrom ? room : keep)) from = at;
    else if (!isLastGroup) break;
    else {
      const clipTokens = clipToFit(messages.slice(at), tokens, room);
      // What cannot be clipped to fit is summarized too, unless the host has yet to answer it.
      return { from: clipTokens || pendingFrom < messages.length ? at : from, clipTokens };
    }
  }
  return { from };
}

/** Marks each message before which a cut would part a result, or an approval, from its call. */
function groupInteriors(messages: readonly Message[], calls: readonly PairedCall[]): boolean[] {
  let reach = -1;
  let next = 0;
  return messages.map((message, at) => {
    for (let call = calls[next]; call && call.at < at; call = calls[++next]) {
      if (call.at >= 0) reach = Math.max(reach, call.lastAt);
    }
    return at <= reach || message.role === "tool";
  });
}

/** The largest size for a result at which the group fits. Small results leave their share to large ones. */
function clipToFit(group: Message[], tokens: number, room: number): number | undefined {
  const results = group
    .flatMap((message) => (message.role === "tool" ? partsOf(message) : []))
    .flatMap((part) => (part.type === "tool-result" ? [estimatePart(part)] : []))
    .sort((a, b) => a - b);
  let left = room - (tokens - sum(results, (size) => size));
  for (const [at, size] of results.entries()) {
    const share = Math.floor(left / (results.length - at));
    if (size > share) return share >= MIN_CLIPPED_TOKENS ? share - MIN_CLIPPED_TOKENS / 2 : undefined;
    left -= size;
  }
  return undefined;
}
