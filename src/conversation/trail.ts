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
  calls: readonly MadeCall[] = [];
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
    for (const part of partsOf(message)) {
      if (part.type === "tool-result" && message.role === "tool") this.lastResultAt = position;
      if (part.type !== "tool-call") continue;
      const kept = this.calls.length < MOST_CALLS ? this.calls : this.calls.slice(1 - FEWEST_CALLS);
      this.calls = [...kept, { position, order: nextOrder(), call: part }];
    }
  }

  /** A reply may be stored before it is whole. */
  revise(entry: Entry): void {
    if (entry.position === this.#lastText?.position) this.#lastText = entry;
  }

  /** `remaining` is the whole history after a rewind. */
  rewind(remaining: readonly Entry[]): void {
    this.calls = this.calls.filter(({ position }) => position < remaining.length);
    this.lastResultAt = remaining.findLastIndex(({ message }) => message.role === "tool");
    const last = remaining.findLast((entry) => entry.origin === "user" || hasAgentText(entry));
    this.#lastText = last && hasAgentText(last) ? last : undefined;
  }

  #noteText(entry: Entry): void {
    if (entry.origin === "user") this.#lastText = undefined;
    else if (hasAgentText(entry)) this.#lastText = entry;
  }
}

function hasAgentText({ message }: Entry): boolean {
  return message.role === "assistant" && /\S/.test(textOf(message));
}
