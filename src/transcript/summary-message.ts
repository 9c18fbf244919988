import { sum } from "../support/data.js";
import type { Message } from "./message.js";
import { clipToTokens } from "./text.js";
import { estimateText } from "./tokens.js";
import { firstAndNewest, SUMMARY_OPENING, type UserWords } from "./user-words.js";

/** The fixed wording around a summary, and around each of the user's messages. */
export const FRAME_TOKENS = 100;
export const TAG_TOKENS = 8;
const MIN_CLIPPED_TOKENS = 64;

export interface Summarized {
  readonly summary: string;
  readonly cut: number;
  readonly wordsTokens: number;
}

/** The summary, then the user's messages before `cut` word for word, and a note of those that did not fit. */
export class SummaryMessage {
  readonly tokens: number;
  readonly #summary: string;
  readonly #carried: readonly UserWords[];
  readonly #count: number;
  #message: Message | undefined;

  constructor({ summary, cut, wordsTokens }: Summarized, words: readonly UserWords[]) {
    this.#summary = summary;
    this.#count = words.findLastIndex(({ index }) => index < cut) + 1;
    this.#carried = withinBudget(words, this.#count, wordsTokens);
    this.tokens =
      FRAME_TOKENS + estimateText(summary) + sum(this.#carried, ({ tokens }) => tokens + TAG_TOKENS);
  }

  /** Written on first use, since most views are only measured. */
  get message(): Message {
    return (this.#message ??= Object.freeze({ role: "user", content: this.#write(), summary: true }));
  }

  #write(): string {
    const lines = [SUMMARY_OPENING, "", "<summary>", this.#summary, "</summary>"];
    if (this.#carried.length > 0) lines.push("", "The user's own words, oldest first:");
    for (const { text } of this.#carried) lines.push("<user>", text, "</user>");
    const missing = this.#count - this.#carried.length;
    if (missing > 0) {
      lines.push(
        `[${missing} of the user's ${this.#count} earlier messages are left out here; the summary covers them.]`,
      );
    }
    return lines.join("\n");
  }
}

function withinBudget(words: readonly UserWords[], count: number, budget: number): UserWords[] {
  let left = budget;
  return firstAndNewest(words, count, (candidate, isFirstOrLast) => {
    if (candidate.tokens + TAG_TOKENS <= left) {
      left -= candidate.tokens + TAG_TOKENS;
      return candidate;
    }
    // An overlong first message leaves some room for the newest.
    const share = Math.floor(count > 1 && left === budget ? left * 0.75 : left);
    if (!isFirstOrLast || share < MIN_CLIPPED_TOKENS) return undefined;
    left -= share;
    const tokens = share - TAG_TOKENS;
    return { index: candidate.index, text: clipToTokens(candidate.text, tokens), tokens };
  });
}
