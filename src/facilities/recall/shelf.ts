import { AsyncResource } from "node:async_hooks";
import type { Entry } from "../../conversation/history.js";
import { paced } from "../../support/async.js";
import type { Message } from "../../transcript/message.js";
import { SearchIndex } from "./search-index.js";

/** Searches come in bursts. After this long without one, the index and the messages are let go. */
const IDLE_MS = 120_000;
/** A timer keeps its caller's async context alive, and through that the caller's session. */
const nobody = new AsyncResource("HustleRecall");

/** What recall keeps between requests. A timer refers to it, so it refers to no session. */
export class Shelf {
  entries: readonly Entry[] = [];
  #index: SearchIndex | undefined;
  /** By position, the messages that the index holds. */
  #indexed: (Message | undefined)[] = [];
  #expiry: NodeJS.Timeout | undefined;

  keep(): void {
    clearTimeout(this.#expiry);
  }

  clearLater(): void {
    this.#expiry = nobody.runInAsyncScope(() => setTimeout(() => this.#clear(), IDLE_MS).unref());
  }

  at(position: number): Entry | undefined {
    const entry = this.entries[position];
    // What left the host's window is still the conversation. What the host pruned, it meant to be gone.
    return entry?.presence === "removed" ? undefined : entry;
  }

  /** The index, brought up to date. A message never changes, so one that is still the same object needs no work. */
  async index(textOf: (message: Message) => string): Promise<SearchIndex> {
    const index = (this.#index ??= new SearchIndex());
    const pace = paced();
    for (let at = 0; at < Math.max(this.entries.length, this.#indexed.length); at++) {
      if (pace.isDue(0.1)) await pace.breathe();
      const message = this.at(at)?.message;
      if (message === this.#indexed[at]) continue;
      if (this.#indexed[at]) await index.remove(at);
      if (message) await index.add(at, textOf(message));
      this.#indexed[at] = message;
    }
    return index;
  }

  #clear(): void {
    this.#index?.close();
    this.#index = undefined;
    this.entries = [];
    this.#indexed = [];
  }
}
