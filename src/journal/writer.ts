import { AdmissionError, type StoreError } from "../errors.js";
import { deferred, type Deferred } from "../support/async.js";
import type { JournalRecord } from "./records.js";
import type { SessionState } from "./session-state.js";
import type { Store } from "./store.js";

const MAX_BACKLOG_BYTES = 64 << 20;

interface Batch {
  readonly records: JournalRecord[];
  readonly done: Deferred<void>;
}

interface Owner {
  send(message: { type: "faulted"; error: StoreError }): void;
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
  readonly #owner: Owner;
  #flying: Batch | undefined;
  #waiting: Batch | undefined;
  #backlog = 0;

  /** `store` must be a `boundedStore`. */
  constructor(store: Store, epoch: number, state: SessionState, owner: Owner) {
    this.#store = store;
    this.#epoch = epoch;
    this.state = state;
    this.#owner = owner;
  }

  /** Settles when everything accepted so far has; undefined if that is now. */
  get pending(): Promise<void> | undefined {
    return this.fault ? Promise.reject(this.fault) : (this.#waiting ?? this.#flying)?.done.promise;
  }

  /**
   * Makes room for messages until `release`, or refuses them. Only messages are counted, since the lanes
   * bound the audit records. With nothing waiting, any size is taken.
   */
  reserve(bytes: number): void {
    if (this.#backlog > 0 && this.#backlog + bytes > MAX_BACKLOG_BYTES) {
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
    this.#owner.send({ type: "faulted", error });
  }

  async #flush(): Promise<void> {
    const { state } = this;
    try {
      while ((this.#flying = this.#waiting)) {
        const { records, done } = this.#flying;
        this.#waiting = undefined;
        await this.#store.append(state.sessionId, this.#epoch, state.length, records);
        for (const record of records) state.apply(record);
        done.resolve();
      }
    } catch (error) {
      this.fail(error as StoreError);
    }
  }
}
