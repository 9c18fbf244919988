import { clipToTokens } from "../../transcript/text.js";
import { firstAndNewest, type UserWords } from "../../transcript/user-words.js";

const TAG_TOKENS = 8;
const MIN_CLIPPED_TOKENS = 64;

/** The user's messages before `cut`, word for word, as far as `budget` allows, and a note of what is missing. */
export function carriedWords(words: readonly UserWords[], cut: number, budget: number): string {
  const count = words.findLastIndex(({ index }) => index < cut) + 1;
  let left = budget;
  const chosen = firstAndNewest(words, count, (candidate, isFirstOrLast) => {
    // An overlong first message leaves some room for the newest.
    const share = count > 1 && left === budget ? left * 0.75 : left;
    if (candidate.tokens + TAG_TOKENS <= left) {
      left -= candidate.tokens + TAG_TOKENS;
      return candidate;
    }
    if (!isFirstOrLast || share < MIN_CLIPPED_TOKENS) return undefined;
    left -= share;
    return { ...candidate, text: clipToTokens(candidate.text, share - TAG_TOKENS) };
  });

  let text = chosen.length > 0 ? "\n\nThe user's own words, oldest first:" : "";
  for (const { text: said } of chosen) text += `\n<user>\n${said}\n</user>`;
  const missing = count - chosen.length;
  if (missing > 0)
    text += `\n[${missing} of the user's ${count} earlier messages are left out here; the summary covers them.]`;
  return text.toWellFormed();
}
