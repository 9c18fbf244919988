import { createHash } from "node:crypto";
import { v4 as randomId } from "uuid";
import type { Entry } from "../../conversation/history.js";
import type { Speaker } from "../../conversation/summary-message.js";
import { breathe } from "../../support/async.js";
import { flatten } from "../../transcript/flatten.js";
import { headOf, headWithinBytes } from "../../transcript/text.js";
import { estimateText, MAX_CHARACTERS_PER_TOKEN, MAX_TOKENS_PER_CHARACTER } from "../../transcript/tokens.js";

/** Each block is flattened in a turn of its own. */
const MESSAGES_PER_BLOCK = 256;

export interface Size {
  readonly tokens: number;
  readonly bytes: number;
}

/** The text that is to be summarized, handed out a piece at a time. Nothing is skipped. */
export class Pieces {
  /** Starts every heading. It is random, so that no content can forge a heading. */
  readonly mark: string;
  /** How many characters there were in all, and how many of them have been consumed. */
  length = 0;
  consumed = 0;
  readonly #blocks: string[] = [];
  #next = 0;
  /** Blocks that have been joined but not yet consumed. */
  #head = "";
  #joined = 0;

  constructor(mark = `@${randomId().slice(0, 8)}`) {
    this.mark = mark;
  }

  async load(earlierSummary: string, entries: readonly Entry[], speaker: Speaker): Promise<this> {
    const speakerOf = ({ message, origin }: Entry) => {
      if (message.role !== "user") return message.role;
      return origin === "user" ? speaker : "harness";
    };
    this.#add(this.summarySection(earlierSummary));
    for (let from = 0; from < entries.length; from += MESSAGES_PER_BLOCK) {
      if (from > 0) await breathe();
      // System messages stay in the view as they are.
      const block = entries
        .slice(from, from + MESSAGES_PER_BLOCK)
        .filter(({ message }) => message.role !== "system");
      const sections = block.map((entry) => flatten(entry.message, speakerOf(entry), this.mark));
      this.#add(sections.join("").toWellFormed());
    }
    return this;
  }

  summarySection(summary: string): string {
    return summary && `${this.mark} summary of earlier parts\n${summary}\n`;
  }

  /** The longest start of what is left that fits. It ends between sections, unless one alone is too long. */
  peek({ tokens, bytes }: Size): { text: string; isLast: boolean } {
    const wanted = Math.min(tokens * MAX_CHARACTERS_PER_TOKEN, bytes);
    while (this.#head.length <= wanted && this.#next < this.#blocks.length) this.#head += this.#take();
    if (this.#head.length <= Math.min(tokens / MAX_TOKENS_PER_CHARACTER, bytes / 3)) {
      return { text: this.#head, isLast: true };
    }
    let text = headWithinBytes(headOf(this.#head, wanted), bytes);
    for (let cost = estimateText(text); cost > tokens; cost = estimateText(text)) {
      text = headOf(text, Math.floor(text.length * 0.98 * (tokens / cost)));
    }
    if (text.length === this.#head.length) return { text, isLast: true };
    const heading = this.#head.lastIndexOf(this.mark, text.length);
    return { text: heading > 0 ? text.slice(0, heading) : text, isLast: false };
  }

  consume(text: string): void {
    this.#goOnWith(this.#head.slice(text.length));
  }

  /** Starts after the first `length` characters. */
  skip(length: number): void {
    let block = "";
    while (this.#joined <= length) block = this.#take();
    this.#goOnWith(block.slice(length - this.#joined));
  }

  /** Of the first `length` characters, and the task for which they are read. */
  async digest(length: number, task: string): Promise<string> {
    const hash = createHash("sha256").update(JSON.stringify(task));
    for (let at = 0, left = length; left > 0; left -= this.#blocks[at++]!.length) {
      if (at > 0) await breathe();
      hash.update(this.#blocks[at]!.slice(0, left));
    }
    return hash.digest("hex");
  }

  #take(): string {
    const block = this.#blocks[this.#next++]!;
    this.#joined += block.length;
    return block;
  }

  #goOnWith(rest: string): void {
    this.consumed = this.#joined - rest.length;
    this.#head = rest === "" || rest.startsWith(this.mark) ? rest : `${this.mark} continued\n${rest}`;
  }

  #add(block: string): void {
    this.#blocks.push(block);
    this.length += block.length;
  }
}
