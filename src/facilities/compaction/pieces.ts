import { v4 as uuid } from "uuid";
import { breathe } from "../../support/async.js";
import { flatten } from "../../transcript/flatten.js";
import type { Message } from "../../transcript/message.js";
import { headWithinBytes, safeCut } from "../../transcript/text.js";
import { estimateText, MAX_CHARACTERS_PER_TOKEN, MAX_TOKENS_PER_CHARACTER } from "../../transcript/tokens.js";
import { MESSAGES_PER_TURN } from "./plan.js";

export interface Size {
  readonly tokens: number;
  readonly bytes: number;
}

/** The text that is to be summarized, handed out a piece at a time. Nothing is skipped. */
export class Pieces {
  /** Starts every heading. It is random, so that no content can forge a heading. */
  readonly mark = `@${uuid().slice(0, 8)}`;
  /** How many characters there were in all. */
  length = 0;
  readonly #sections: string[] = [];
  #next = 0;
  /** Sections that have been joined but not yet consumed. */
  #head = "";

  async load(earlierSummary: string, messages: readonly Message[]): Promise<this> {
    if (earlierSummary) this.#add(this.summarySection(earlierSummary));
    for (let at = 0; at < messages.length; at++) {
      if (at % MESSAGES_PER_TURN === MESSAGES_PER_TURN - 1) await breathe();
      // System messages stay in the view as they are.
      if (messages[at]!.role !== "system") this.#add(flatten(messages[at]!, this.mark));
    }
    return this;
  }

  summarySection(summary: string): string {
    return summary && `${this.mark} summary of earlier parts\n${summary}\n`;
  }

  /** The longest start of what is left that fits. It ends between sections, unless one alone is too long. */
  peek({ tokens, bytes }: Size): { text: string; isLast: boolean } {
    const wanted = Math.min(tokens * MAX_CHARACTERS_PER_TOKEN, bytes);
    while (this.#head.length <= wanted && this.#next < this.#sections.length)
      this.#head += this.#sections[this.#next++];
    if (this.#head.length <= Math.min(tokens / MAX_TOKENS_PER_CHARACTER, bytes / 3))
      return { text: this.#head, isLast: true };
    let text = headWithinBytes(this.#head.slice(0, safeCut(this.#head, wanted)), bytes);
    for (let cost = estimateText(text); cost > tokens; cost = estimateText(text)) {
      text = text.slice(0, safeCut(text, Math.floor(text.length * 0.98 * (tokens / cost))));
    }
    if (text.length === this.#head.length) return { text, isLast: true };
    const heading = this.#head.lastIndexOf(this.mark, text.length);
    return { text: heading > 0 ? text.slice(0, heading) : text, isLast: false };
  }

  consume(text: string): void {
    const rest = this.#head.slice(text.length);
    this.#head = rest === "" || rest.startsWith(this.mark) ? rest : `${this.mark} continued\n${rest}`;
  }

  #add(section: string): void {
    this.#sections.push(section);
    this.length += section.length;
  }
}
