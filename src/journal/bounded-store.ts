import { messageOf, StoreError } from "../errors.js";
import { within } from "../support/async.js";
import { sum } from "../support/data.js";
import { transferMs, type Store } from "./store.js";

/** A store's first call starts a thread or a connection, so a tight `auditTimeoutMs` is not held against it. */
const MIN_TIMEOUT_MS = 10_000;
/** The size of a page is not known before it arrives, and it may hold the largest message. */
const LARGEST_PAGE_BYTES = 32 << 20;

/** The same store, with a deadline on each call and a `StoreError` for each failure. */
export function boundedStore(store: Store, auditTimeoutMs: number): Store {
  const timeoutMs = Math.max(auditTimeoutMs, MIN_TIMEOUT_MS);
  return {
    open: (id, options) => bounded(() => store.open(id, options), timeoutMs),
    append: (id, epoch, seq, records) =>
      bounded(
        () => store.append(id, epoch, seq, records),
        auditTimeoutMs,
        () => bytesOf(records),
      ),
    read: (id, fromSeq) =>
      bounded(
        () => store.read(id, fromSeq),
        timeoutMs,
        () => LARGEST_PAGE_BYTES,
      ),
    describe: (id) => bounded(() => store.describe(id), timeoutMs),
    list: (filter) => bounded(() => store.list(filter), timeoutMs),
    delete: (id) => bounded(() => store.delete(id), timeoutMs),
    deleteInactive:
      store.deleteInactive && ((filter) => bounded(() => store.deleteInactive!(filter), timeoutMs)),
    close: () => bounded(() => store.close(), auditTimeoutMs),
  };
}

/** A call that moves many bytes gets more time. They are counted only once it is late, which few calls are. */
async function bounded<T>(call: () => Promise<T>, ms: number, bytes = () => 0): Promise<T> {
  let overdue: StoreError | undefined;
  const late = (afterMs: number) =>
    new StoreError("timeout", `The store did not answer within ${afterMs} ms`);
  try {
    const answer = call();
    try {
      return await within(ms, answer, () => (overdue = late(ms)));
    } catch (error) {
      const extraMs = overdue ? transferMs(bytes()) : 0;
      if (extraMs === 0) throw error;
      return await within(extraMs, answer, () => late(ms + extraMs));
    }
  } catch (error) {
    throw error instanceof StoreError
      ? error
      : new StoreError("unavailable", `The store failed: ${messageOf(error)}`, error);
  }
}

function bytesOf(value: unknown): number {
  if (typeof value === "string") return Buffer.byteLength(value);
  if (value instanceof Uint8Array) return Math.ceil((value.length * 4) / 3);
  if (typeof value !== "object" || value === null) return 1;
  return sum(Object.entries(value), ([key, item]) => key.length + bytesOf(item));
}
