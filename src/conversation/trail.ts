/** What the agent has said and done of late. It is the same whichever messages are still in memory. */
import { partsOf, textOf, type ToolCallPart } from "../transcript/message.js";
import type { Entry } from "./history.js";

/** Calls are let go of in large steps, since a prompt that shows them is cached only while its start stays. */
const FEWEST_CALLS = 8;
const MOST_CALLS = 20;
const MAX_TEXT_LENGTH = 8000;

export interface MadeCall {
  readonly position: number;
  readonly order: number;
  readonly call: ToolCallPart;
}

export class Trail {
  /** Oldest first. */
  calls: MadeCall[] = [];
  /** Calls before this position are over. */
  lastResultAt = -1;
  #lastText: Entry | undefined;

  /** The end of what the agent said last, if that was since the user wrote. The user's next message answers it. */
  get lastText(): string {
    return this.#lastText ? textOf(this.#lastText.message).slice(-MAX_TEXT_LENGTH).toWellFormed() : "";
  }

  add(entry: Entry, nextOrder: () => number): void {
    const { position, message } = entry;
    this.#noteText(entry);
    if (hasResult(entry)) this.lastResultAt = position;
    for (const call of partsOf(message)) {
      if (call.type === "tool-call") this.calls.push({ position, order: nextOrder(), call });
    }
    if (this.calls.length <= MOST_CALLS) return;
    // The calls of the latest reply all stay, since one may bear on another.
    const latest = this.calls.at(-1)!.position;
    this.calls = this.calls.filter(
      (made, at, all) => made.position === latest || at >= all.length - FEWEST_CALLS,
    );
  }

  /** A reply may be stored before it is whole. */
  revise(entry: Entry): void {
    if (entry.position === this.#lastText?.position) this.#lastText = entry;
  }

  /** `remaining` is the whole history after a rewind. */
  rewind(remaining: readonly Entry[]): void {
    this.calls = this.calls.filter(({ position }) => position < remaining.length);
    this.lastResultAt = remaining.findLastIndex(hasResult);
    const last = remaining.findLast((entry) => entry.origin === "user" || hasAgentText(entry));
    this.#lastText = last && hasAgentText(last) ? last : undefined;
  }

  #noteText(entry: Entry): void {
    if (entry.origin === "user") this.#lastText = undefined;
    else if (hasAgentText(entry)) this.#lastText = entry;
  }
}

/** A tool message may hold only an approval, of a call that has yet to run. */
function hasResult({ message }: Entry): boolean {
  return message.role === "tool" && message.content.some(({ type }) => type === "tool-result");
}

function hasAgentText({ message }: Entry): boolean {
  return message.role === "assistant" && /\S/.test(textOf(message));
}
