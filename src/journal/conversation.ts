import type { Message, ToolCallPart } from "../transcript/message.js";
import { denialOf, pair } from "../transcript/pairing.js";
import { estimateMessage, estimateText } from "../transcript/tokens.js";
import { readUserMessage, type UserWords } from "../transcript/user-words.js";
import type { Compaction, Messages, SystemEdit } from "./records.js";
import { View } from "./view.js";

interface Applied {
  readonly compaction: Compaction;
  /** Reasoning in messages before this position was written against an older view. */
  reasoningFrom: number;
}

/** A tool call that was refused permission, by the message at `index`. */
export interface Refusal {
  readonly index: number;
  readonly call: ToolCallPart;
  readonly reason: string | undefined;
}

/** How many messages back a refused call is looked for. */
const REFUSAL_REACH = 256;

/** One loop's part of the journal, folded. Positions count from the conversation's first message. */
export class Conversation {
  /** The messages from position `base` on, and their estimated tokens. Earlier ones are only in the store. */
  messages: Message[] = [];
  costs: number[] = [];
  base = 0;
  /** `sync` compares against summarized messages and may rewind into them, so its loops forget nothing. */
  keepsHistory: boolean;
  readonly userWords: UserWords[] = [];
  /** The positions of messages that stand for words of the user's which cannot be read. */
  readonly hiddenWords: number[] = [];
  readonly refusals: Refusal[] = [];
  readonly systemMessages: { readonly index: number; message: Message }[] = [];
  /** The length that each rewind left. */
  readonly rewinds: number[] = [];

  /** These rise whenever, in turn: anything changes; the user's words change; the summary changes. */
  version = 0;
  wordsVersion = 0;
  summaryVersion = 0;

  /** The last is in force. A rewind into its range uncovers the one before. */
  #applied: Applied[] = [];
  #view: View | undefined;
  #previewed: { compaction: Compaction; version: number; view: View } | undefined;

  constructor(keepsHistory = false) {
    this.keepsHistory = keepsHistory;
  }

  get length(): number {
    return this.base + this.messages.length;
  }

  get compaction(): Compaction | undefined {
    return this.#applied.at(-1)?.compaction;
  }

  get view(): View {
    const applied = this.#applied.at(-1);
    return this.#extend((this.#view ??= new View(this, applied?.compaction, applied?.reasoningFrom ?? 0)));
  }

  /** The view as it would be after `compaction`. */
  preview(compaction: Compaction): View {
    const view = this.#extend(new View(this, compaction, this.length));
    this.#previewed = { compaction, version: this.version, view };
    return view;
  }

  append({ messages, origin, synced, outdatedView }: Messages): void {
    if (synced) this.keepsHistory = true;
    for (const message of messages) {
      const index = this.length;
      const cost = estimateMessage(message);
      this.messages.push(message);
      this.costs.push(cost);
      if (message.role === "system") this.systemMessages.push({ index, message });
      else if (message.role === "user" && origin !== "host") this.#noteWords(message, index, cost);
      else if (message.role === "tool" && message.content.some(denialOf)) this.#noteRefusals(index);
    }
    const applied = this.#applied.at(-1);
    if (outdatedView && applied) {
      applied.reasoningFrom = this.length;
      this.#view = undefined;
    }
    this.version++;
  }

  editSystem({ index, message }: SystemEdit): void {
    const edited = this.systemMessages.find((system) => system.index === index);
    if (!edited) throw new Error("an edit is of no system message");
    edited.message = message;
    if (index >= this.base) {
      this.messages[index - this.base] = message;
      this.costs[index - this.base] = estimateMessage(message);
    }
    this.#changeView();
  }

  rewind(length: number): void {
    if (!(length >= 0 && length <= this.length)) throw new Error("a rewind goes past the last message");
    this.keepsHistory = true;
    this.rewinds.push(length);
    this.base = Math.min(this.base, length);
    this.messages.length = this.costs.length = length - this.base;
    dropLast(this.systemMessages, ({ index }) => index >= length);
    dropLast(this.hiddenWords, (index) => index >= length);
    dropLast(this.refusals, ({ index }) => index >= length);
    if (dropLast(this.userWords, ({ index }) => index >= length)) this.wordsVersion++;
    if (dropLast(this.#applied, ({ compaction }) => compaction.cut > length)) this.summaryVersion++;
    const applied = this.#applied.at(-1);
    if (applied) applied.reasoningFrom = Math.min(applied.reasoningFrom, length);
    this.#changeView();
  }

  /** Whether a compaction that began earlier still describes this conversation. */
  admits({ cut, rewinds }: Pick<Compaction, "cut" | "rewinds">): boolean {
    return this.rewinds.slice(rewinds).every((length) => length >= cut);
  }

  compact(compaction: Compaction): void {
    if (!this.admits(compaction)) return;
    const { cut } = compaction;
    if (!(cut >= this.base && cut <= this.length)) {
      throw new Error("a summary stands for messages that are not there");
    }
    if (!this.keepsHistory) {
      this.messages = this.messages.slice(cut - this.base);
      this.costs = this.costs.slice(cut - this.base);
      this.base = cut;
      this.#applied = [];
    }
    this.#applied.push({ compaction, reasoningFrom: this.length });
    this.summaryVersion++;
    const previewed = this.#previewed;
    const isPreviewed = previewed?.compaction === compaction && previewed.version === this.version;
    this.#changeView(isPreviewed ? previewed.view : undefined);
  }

  #noteWords(message: Message, index: number, cost: number): void {
    this.wordsVersion++;
    const { text, hidesWords } = readUserMessage(message);
    if (hidesWords) this.hiddenWords.push(index);
    if (text === undefined) return;
    this.userWords.push({ index, text, tokens: text === message.content ? cost : estimateText(text) });
  }

  /** A denial can come twice, as an approval's answer and then as a result. */
  #noteRefusals(index: number): void {
    const recent = this.messages.slice(-REFUSAL_REACH);
    for (const { parts, denial, lastAt } of pair(recent)) {
      if (!denial || lastAt < recent.length - 1) continue;
      const isNoted = this.refusals.slice(-REFUSAL_REACH).some(({ call }) => call === parts[0]);
      if (!isNoted) this.refusals.push({ index, call: parts[0], reason: denial.reason });
    }
  }

  #changeView(view?: View): void {
    this.#view = view;
    this.#previewed = undefined;
    this.version++;
  }

  #extend(view: View): View {
    for (let at = view.next - this.base; at < this.messages.length; at++) {
      view.add(this.messages[at]!, this.costs[at]!);
    }
    return view;
  }
}

/** Returns whether any item was dropped. */
function dropLast<T>(items: T[], shouldDrop: (item: T) => boolean): boolean {
  const before = items.length;
  items.length = items.findLastIndex((item) => !shouldDrop(item)) + 1;
  return items.length < before;
}
