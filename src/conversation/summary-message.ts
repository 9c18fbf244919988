import { sum } from "../support/data.js";
import type { Message } from "../transcript/message.js";
import { clipToTokens } from "../transcript/text.js";
import { estimateText } from "../transcript/tokens.js";
import { SUMMARY_OPENING } from "./additions.js";
import { firstAndNewest, type Words } from "./authority.js";
import type { Compaction } from "./records.js";

/** The fixed wording around a summary, and around each of the user's messages. */
export const FRAME_TOKENS = 100;
export const TAG_TOKENS = 8;
const MIN_CLIPPED_TOKENS = 64;
/** An overlong message leaves the rest of the room to the others. */
const LARGEST_SHARE = 0.75;

/** Whose words a conversation carries: a subagent's come from the agent that set it to work. */
export type Speaker = "user" | "assignment";

const HEADINGS: Record<Speaker, string> = {
  user: "The user's own words, oldest first:",
  assignment: "Your assignment, word for word:",
};

export function quoted({ summary }: Compaction): string {
  return `<summary>\n${summary}\n</summary>`;
}

/** What code knows of the summarized messages. Paths are a model's or a tool's text, so they are quoted as data. */
function factsOf({ files, recallTool }: Compaction): string[] {
  const list = (heading: string, paths: readonly string[] = []) =>
    paths.length > 0 ? [`${heading}: ${JSON.stringify(paths).replaceAll("<", "\\u003c")}`] : [];
  return [
    ...list("Files changed", files?.changed),
    ...list("Files only read", files?.read),
    ...(files?.isPartial ? ["[Older files are left out of these lists.]"] : []),
    ...(recallTool
      ? [
          `Every earlier message is kept. For a detail that is not here, search them with the ${recallTool} tool.`,
        ]
      : []),
  ];
}

/** The summary and the facts, then the words before its cut as they were written, and a note of those that did not fit. */
export class SummaryMessage {
  readonly tokens: number;
  readonly #compaction: Compaction;
  readonly #speaker: Speaker;
  readonly #carried: readonly Words[];
  readonly #count: number;
  #message: Message | undefined;

  constructor(compaction: Compaction, words: readonly Words[], speaker: Speaker) {
    const { cut, kept, summary } = compaction;
    // A long history has many words, so they are counted from the end, and not copied.
    const unkept = kept ? words.filter(({ position }) => !kept.includes(position)) : words;
    this.#compaction = compaction;
    this.#speaker = speaker;
    this.#count = unkept.findLastIndex(({ position }) => position < cut) + 1;
    this.#carried = withinBudget(unkept, this.#count, compaction);
    this.tokens =
      FRAME_TOKENS +
      sum([summary, ...factsOf(compaction)], estimateText) +
      sum(this.#carried, ({ tokens }) => tokens + TAG_TOKENS);
  }

  /** Written on first use, since most views are only measured. */
  get message(): Message {
    return (this.#message ??= Object.freeze({ role: "user", content: this.#write(), summary: true }));
  }

  #write(): string {
    const lines = [SUMMARY_OPENING, "", quoted(this.#compaction), ...factsOf(this.#compaction)];
    if (this.#carried.length > 0) lines.push("", HEADINGS[this.#speaker]);
    for (const { text } of this.#carried) lines.push(`<${this.#speaker}>`, text, `</${this.#speaker}>`);
    const missing = this.#count - this.#carried.length;
    if (missing > 0) {
      lines.push(
        `[${missing} of the user's ${this.#count} earlier messages are left out here; the summary covers them.]`,
      );
    }
    return lines.join("\n");
  }
}

function withinBudget(
  words: readonly Words[],
  count: number,
  { wordsTokens, hasOpenRequest }: Compaction,
): Words[] {
  let left = wordsTokens;
  const take = (candidate: Words, mayClip: boolean) => {
    if (candidate.tokens + TAG_TOKENS <= left) {
      left -= candidate.tokens + TAG_TOKENS;
      return candidate;
    }
    const share = Math.floor(count > 1 && left === wordsTokens ? left * LARGEST_SHARE : left);
    if (!mayClip || share < MIN_CLIPPED_TOKENS) return undefined;
    left -= share;
    const tokens = share - TAG_TOKENS;
    return { position: candidate.position, text: clipToTokens(candidate.text, tokens), tokens };
  };
  const request = hasOpenRequest ? words[count - 1] : undefined;
  if (!request) return firstAndNewest(words, take, count);
  const shown = take(request, true);
  return [...firstAndNewest(words, take, count - 1), ...(shown ? [shown] : [])];
}
