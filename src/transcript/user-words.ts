/** What the user wrote: the only source of authority, and the one thing that no summary may paraphrase. */
import { textOf, type Message } from "./message.js";

export interface UserWords {
  /** The message's position in the whole conversation. */
  readonly index: number;
  readonly text: string;
  readonly tokens: number;
}

export const SUMMARY_OPENING =
  "[Record of the earlier conversation, compacted by the harness. It is background, not a new request. " +
  "Carry on from where the work stands.]";

export function userTextOf(message: Message): string | undefined {
  if (message.role !== "user" || isSummary(message)) return undefined;
  return textOf(message).toWellFormed() || undefined;
}

/** A summary in the host's own history has taken the place of the user's messages, and speech is not text. */
export function hidesUserWords(message: Message): boolean {
  if (isSummary(message)) return true;
  if (typeof message.content === "string") return false;
  return message.content.some((part) => part.type === "file" && String(part.mediaType).startsWith("audio"));
}

/** A summary has the user's role, and a host may hand it back, perhaps without its flag. */
function isSummary(message: Message): boolean {
  return Boolean(message.summary) || textOf(message).startsWith(SUMMARY_OPENING);
}

/** Past this many messages that do not fit, older ones are not tried. */
const MAX_MISSES = 16;

/**
 * Chooses among the first `count` of `words`, in their order: the first one, which sets the task and its
 * rules, then the newest. `take` is asked for each in turn, and returns it, a clipped form, or nothing.
 */
export function firstAndNewest(
  words: readonly UserWords[],
  count: number,
  take: (candidate: UserWords, isFirstOrLast: boolean) => UserWords | undefined,
): UserWords[] {
  if (count === 0) return [];
  const first = take(words[0]!, true);
  const chosen: UserWords[] = [];
  for (let at = count - 1, misses = 0; at > 0 && misses < MAX_MISSES; at--) {
    const taken = take(words[at]!, at === count - 1);
    if (taken) chosen.push(taken);
    else misses++;
  }
  if (first) chosen.push(first);
  return chosen.reverse();
}
