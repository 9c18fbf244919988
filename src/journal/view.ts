import { sum } from "../support/data.js";
import { partsOf, type Message, type Part } from "../transcript/message.js";
import { withoutReasoning, withResultsClipped } from "../transcript/shrink.js";
import { estimateMessage } from "../transcript/tokens.js";
import { SummaryMessage } from "../transcript/summary-message.js";
import type { UserWords } from "../transcript/user-words.js";
import type { Compaction } from "./records.js";

/** What a conversation remembers even of its summarized messages. */
interface Past {
  readonly userWords: readonly UserWords[];
  readonly systemMessages: readonly { readonly index: number; readonly message: Message }[];
}

/** What the model should see: system messages, the summary, then the messages after the cut. It only grows. */
export class View {
  tokens: number;
  /** The position in the conversation of the next message to add. */
  next: number;
  readonly #systemMessages: Message[];
  readonly #summary: SummaryMessage | undefined;
  readonly #tail: Message[] = [];
  readonly #compaction: Compaction | undefined;
  readonly #reasoningFrom: number;
  #openCalls: readonly Message[];

  constructor(past: Past, compaction: Compaction | undefined, reasoningFrom: number) {
    this.next = compaction?.cut ?? 0;
    this.#compaction = compaction;
    this.#reasoningFrom = reasoningFrom;
    this.#openCalls = compaction?.openCalls ?? [];
    this.#systemMessages = past.systemMessages
      .filter(({ index }) => index < this.next)
      .map(({ message }) => message);
    this.#summary = compaction?.summary ? new SummaryMessage(compaction, past.userWords) : undefined;
    this.tokens = sum(this.#systemMessages, estimateMessage) + (this.#summary?.tokens ?? 0);
  }

  /** A new array each time. */
  get messages(): Message[] {
    return this.#systemMessages.concat(this.#summary?.message ?? [], this.#tail);
  }

  add(message: Message, tokens: number): void {
    const shown = this.#shrink(message, this.next++);
    if (!shown) return;
    if (this.#openCalls.length > 0) for (const part of partsOf(shown)) this.#reviveCallOf(part);
    this.#push(shown, shown === message ? tokens : undefined);
  }

  #push(message: Message, tokens = estimateMessage(message)): void {
    this.#tail.push(message);
    this.tokens += tokens;
  }

  /** Providers sign reasoning against all that precedes it, and refuse it once that has changed. */
  #shrink(message: Message, index: number): Message | undefined {
    const compaction = this.#compaction;
    const isClipped = compaction?.clipTokens && index < compaction.seen;
    const clipped = isClipped ? withResultsClipped(message, compaction.clipTokens) : message;
    return index < this.#reasoningFrom ? withoutReasoning(clipped) : clipped;
  }

  /** A result that comes after its call was summarized brings the call back, or no provider would take it. */
  #reviveCallOf(part: Part): void {
    const call = this.#openCalls.findLast((open) => partsOf(open).some((other) => shareId(part, other)));
    if (!call) return;
    this.#openCalls = this.#openCalls.filter((open) => open !== call);
    // A new call with the same id takes over whatever follows.
    if (part.type !== "tool-call") this.#push(call);
  }
}

function shareId(part: Part, other: Part): boolean {
  if ("toolCallId" in part) return "toolCallId" in other && part.toolCallId === other.toolCallId;
  return "approvalId" in part && "approvalId" in other && part.approvalId === other.approvalId;
}
