import { AdmissionError, type StoreError } from "../errors.js";
import { deferred, paced, type Deferred } from "../support/async.js";
import { weightOf, type JournalRecord } from "./records.js";
import type { SessionState } from "./session-state.js";
import type { Store } from "./store.js";

const MAX_BACKLOG_BYTES = 64 << 20;

interface Batch {
  readonly records: JournalRecord[];
  readonly done: Deferred<void>;
}

/**
 * A session's one ordered writer. A single append is in flight at a time; what arrives meanwhile goes
 * into the next. Records enter the state when the store has acknowledged them. After one failure nothing
 * more is written, because the journal could otherwise get a hole.
 */
export class JournalWriter {
  fault: StoreError | undefined;
  readonly state: SessionState;
  readonly #store: Store;
  readonly #epoch: number;
  readonly #onFault: (error: StoreError) => void;
  #flying: Batch | undefined;
  #waiting: Batch | undefined;
  #backlog = 0;

  /** `store` must be a `boundedStore`. */
  constructor(store: Store, epoch: number, state: SessionState, onFault: (error: StoreError) => void) {
    this.#store = store;
    this.#epoch = epoch;
    this.state = state;
    this.#onFault = onFault;
  }

  /** Settles when everything that has been accepted so far has. */
  async flushed(): Promise<void> {
    await (this.#waiting ?? this.#flying)?.done.promise;
  }

  /**
   * Makes room for messages until `release`, or refuses them. Only messages are counted, since the lanes
   * bound the audit records. With nothing waiting, any size is taken.
   */
  reserve(bytes: number): void {
    if (bytes > 0 && this.#backlog > 0 && this.#backlog + bytes > MAX_BACKLOG_BYTES) {
      const advice = `More than ${MAX_BACKLOG_BYTES >> 20} MiB would be waiting for the store; await earlier appends first`;
      throw new AdmissionError("backlog", advice);
    }
    this.#backlog += bytes;
  }

  release(bytes: number): void {
    this.#backlog -= bytes;
  }

  write(records: readonly JournalRecord[]): Promise<void> {
    if (this.fault) return Promise.reject(this.fault);
    const batch = (this.#waiting ??= { records: [], done: deferred() });
    for (const record of records) batch.records.push(record);
    if (!this.#flying) void this.#flush();
    return batch.done.promise;
  }

  fail(error: StoreError): void {
    if (this.fault) return;
    this.fault = error;
    this.#flying?.done.reject(error);
    this.#waiting?.done.reject(error);
    this.#flying = this.#waiting = undefined;
    this.#onFault(error);
  }

  async #flush(): Promise<void> {
    const { state } = this;
    try {
      while ((this.#flying = this.#waiting)) {
        const { records, done } = this.#flying;
        this.#waiting = undefined;
        await this.#store.append(state.sessionId, this.#epoch, state.length, records);
        const pace = paced();
        for (const record of records) {
          state.apply(record);
          if (pace.isDue(weightOf(record))) await pace.breathe();
        }
        done.resolve();
      }
    } catch (error) {
      this.fail(error as StoreError);
    }
  }
}
