import type { Message } from "../transcript/message.js";
import { estimateMessage } from "../transcript/tokens.js";
import type { Compaction, Origin, Presence } from "./records.js";

export interface Entry {
  /** Counts from the conversation's first message, and never changes. */
  readonly position: number;
  readonly message: Message;
  /** Estimated. */
  readonly tokens: number;
  readonly origin: Origin;
  readonly presence: Presence;
}

export function isHeld({ presence }: Entry): boolean {
  return presence === "held";
}

/** What the host writes itself, such as instructions and reminders. It may change, go and come back at any step. */
export function isHostsOwn({ message: { role }, origin }: Entry): boolean {
  return role === "system" || (role === "user" && origin === "host");
}

/** A conversation's messages. It alone knows which are in memory: summarized ones may be left to the store. */
export class History {
  /** The entries from position `#base` on, and the earlier ones that a view still shows. */
  #entries: Entry[] = [];
  #base = 0;
  #retained = new Map<number, Entry>();
  #systemPositions: number[] = [];
  #keepsAll = false;

  get length(): number {
    return this.#base + this.#entries.length;
  }

  get isWhole(): boolean {
    return this.#base === 0;
  }

  /** From now on nothing leaves memory. Comparing with a host's history, and changing the past, need that. */
  keepAll(): void {
    this.#keepsAll = true;
  }

  at(position: number): Entry {
    const entry = this.#entries[position - this.#base] ?? this.#retained.get(position);
    if (!entry) throw new Error(`there is no message at position ${position}`);
    return entry;
  }

  /** The entry that has what was at `position`. Clients merge a run of tool messages into its first. */
  holderOf(position: number): Entry {
    let entry = this.at(position);
    while (entry.presence === "removed" && entry.message.role === "tool") {
      const before = this.#entries[entry.position - 1 - this.#base];
      if (before?.message.role !== "tool") break;
      entry = before;
    }
    return entry;
  }

  slice(from: number, to = this.length): Entry[] {
    if (from < this.#base) throw new Error(`the message at position ${from} is not in memory`);
    return this.#entries.slice(from - this.#base, Math.max(0, to - this.#base));
  }

  /** The entries before its cut that `compaction` leaves in the view. */
  keptBy(compaction: Compaction | undefined): Entry[] {
    return (compaction?.kept ?? []).map((position) => this.at(position));
  }

  systemBefore(position: number): Entry[] {
    return this.#systemPositions.filter((at) => at < position).map((at) => this.at(at));
  }

  /** Whether the host still has any of the messages before `position`, system messages aside. */
  holdsAnyBefore(position: number): boolean {
    // Only a whole history can be revised, so all that was forgotten is held.
    if (!this.isWhole) return true;
    const first = this.#entries.find((entry) => isHeld(entry) && entry.message.role !== "system");
    return first !== undefined && first.position < position;
  }

  add(message: Message, origin: Origin): Entry {
    const position = this.length;
    const entry: Entry = { position, message, tokens: estimateMessage(message), origin, presence: "held" };
    this.#entries.push(entry);
    if (message.role === "system") this.#systemPositions.push(position);
    return entry;
  }

  revise(position: number, change: { message: Message } | { presence: Presence }): Entry {
    const tokens = "message" in change ? { tokens: estimateMessage(change.message) } : {};
    const entry = { ...this.at(position), ...change, ...tokens };
    this.#entries[position - this.#base] = entry;
    return entry;
  }

  truncate(length: number): void {
    if (!(length >= 0 && length <= this.length)) throw new Error("a rewind goes past the last message");
    this.#entries.length = length - this.#base;
    this.#systemPositions = this.#systemPositions.filter((at) => at < length);
  }

  /** Lets go of what precedes `cut`, but for system messages and `kept`. Returns whether it did. */
  forgetBefore(cut: number, kept: readonly number[]): boolean {
    if (this.#keepsAll) return false;
    const staying = [...this.systemBefore(cut), ...kept.map((position) => this.at(position))];
    this.#retained = new Map(staying.map((entry) => [entry.position, entry]));
    this.#entries = this.slice(cut);
    this.#base = cut;
    return true;
  }
}
