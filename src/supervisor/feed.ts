import type { JournalRecord } from "../journal/records.js";
import type { JournalWriter } from "../journal/writer.js";

export interface Batch {
  readonly records: readonly JournalRecord[];
  readonly bytes: number;
  readonly hasUserMessage: boolean;
}

/** One loop's writes, kept in the order of the calls that made them, awaited or not. */
export class Feed {
  readonly #journal: JournalWriter;
  /** The latest write, and the latest that may change the user's words. Neither promise rejects. */
  #last: Promise<void> | undefined;
  #lastWords: Promise<void> | undefined;
  /** Writes that have yet to reach the journal writer. Nothing may overtake them. */
  #queued = 0;

  constructor(journal: JournalWriter) {
    this.#journal = journal;
  }

  get pending(): Promise<void> | undefined {
    return this.#after(this.#last);
  }

  get pendingWords(): Promise<void> | undefined {
    return this.#after(this.#lastWords);
  }

  write(batch: Batch): Promise<void> {
    if (batch.records.length === 0) return this.pending ?? Promise.resolve();
    this.#journal.reserve(batch.bytes);
    const written = this.#queued > 0 ? this.#enqueue(() => batch) : this.#hand(batch);
    return this.#follow(written, batch.hasUserMessage);
  }

  /** For a batch that depends on what the earlier writes leave. */
  writeWhenSettled(prepare: () => Promise<Batch>): Promise<void> {
    const prepareAndReserve = async () => {
      const batch = await prepare();
      this.#journal.reserve(batch.bytes);
      return batch;
    };
    return this.#follow(this.#enqueue(prepareAndReserve), true);
  }

  async #enqueue(prepare: () => Batch | Promise<Batch>): Promise<void> {
    this.#queued++;
    let batch: Batch;
    try {
      if (this.#last) await this.#last;
      if (this.#journal.fault) throw this.#journal.fault;
      batch = await prepare();
    } finally {
      this.#queued--;
    }
    return this.#hand(batch);
  }

  async #hand({ records, bytes }: Batch): Promise<void> {
    try {
      if (records.length > 0) await this.#journal.write(records);
    } finally {
      this.#journal.release(bytes);
    }
  }

  #follow(written: Promise<void>, changesWords: boolean): Promise<void> {
    const forget = () => {
      if (this.#last === settled) this.#last = undefined;
      if (this.#lastWords === settled) this.#lastWords = undefined;
    };
    const settled: Promise<void> = written.then(forget, forget);
    this.#last = settled;
    if (changesWords) this.#lastWords = settled;
    return written;
  }

  /** A refused write is its own caller's trouble. Only a fault of the journal concerns those who wait. */
  #after(write: Promise<void> | undefined): Promise<void> | undefined {
    const check = () => this.#journal.fault && Promise.reject(this.#journal.fault);
    return write ? write.then(check) : check();
  }
}
