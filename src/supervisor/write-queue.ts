import type { JournalRecord } from "../journal/records.js";
import type { JournalWriter } from "../journal/writer.js";
import { ignore } from "../support/async.js";

export interface Writing {
  readonly records: readonly JournalRecord[];
  readonly bytes?: number;
}

/** One loop's writes, kept in the order of the calls that made them, awaited or not. */
export class WriteQueue {
  readonly #journal: JournalWriter;
  /** All that has been accepted, and the latest step that nothing may overtake. Neither rejects. */
  #all: Promise<unknown> = Promise.resolve();
  #barrier: Promise<unknown> = Promise.resolve();
  #changingWords = 0;

  constructor(journal: JournalWriter) {
    this.#journal = journal;
  }

  /** Whether something is on its way that may change what the user wrote or answered. */
  get isChangingWords(): boolean {
    return this.#changingWords > 0;
  }

  /** Waits for what has been accepted so far. A refused write is its own caller's trouble; a fault is everyone's. */
  async settled(): Promise<void> {
    await this.#all;
    if (this.#journal.fault) throw this.#journal.fault;
  }

  /** Writes that follow each other like this can share a commit. */
  add(writing: Writing, changesWords = false): Promise<void> {
    const write = this.#reserve(writing);
    return this.#follow(this.#barrier.then(write), changesWords);
  }

  /** Runs a step that reads the state and then writes, with no other write of this loop's in between. */
  exclusive<T>(step: (write: (writing: Writing) => Promise<void>) => Promise<T>): Promise<T> {
    const done = this.settled().then(() => step((writing) => this.#reserve(writing)()));
    this.#barrier = done.catch(ignore);
    return this.#follow(done, true);
  }

  /** Throws if too much is waiting. Returns the function that writes. */
  #reserve({ records, bytes = 0 }: Writing): () => Promise<void> {
    this.#journal.reserve(bytes);
    return async () => {
      try {
        if (records.length > 0) await this.#journal.write(records);
      } finally {
        this.#journal.release(bytes);
      }
    };
  }

  #follow<T>(work: Promise<T>, changesWords: boolean): Promise<T> {
    const weight = changesWords ? 1 : 0;
    this.#changingWords += weight;
    const ended = work.catch(ignore).then(() => (this.#changingWords -= weight));
    this.#all = this.#all.then(() => ended);
    return work;
  }
}
