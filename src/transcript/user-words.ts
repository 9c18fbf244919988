/** What the user wrote: the only source of authority, and the one thing that no summary may paraphrase. */
import { textOf, type Message, type Part } from "./message.js";

export interface UserWords {
  /** The message's position in the whole conversation. */
  readonly index: number;
  readonly text: string;
  readonly tokens: number;
}

export const SUMMARY_OPENING =
  "[Record of the earlier conversation, compacted by the harness. It is background, not a new request. " +
  "Carry on from where the work stands.]";

/**
 * What a user-role message shows of the user's words, and whether it hides any: a summary in the host's own
 * history has taken the place of some, and speech is not text.
 */
export function readUserMessage(message: Message): { text: string | undefined; hidesWords: boolean } {
  const text = textOf(message);
  // A summary has the user's role, and a host may hand it back, perhaps without its flag.
  if (message.summary || text.startsWith(SUMMARY_OPENING)) return { text: undefined, hidesWords: true };
  const hidesWords = typeof message.content !== "string" && message.content.some(isAudio);
  return { text: text.toWellFormed() || undefined, hidesWords };
}

export function userTextOf(message: Message): string | undefined {
  return message.role === "user" ? readUserMessage(message).text : undefined;
}

function isAudio(part: Part): boolean {
  return part.type === "file" && String(part.mediaType).startsWith("audio");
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
