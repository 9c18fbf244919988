import { messageOf, StoreError } from "../errors.js";
import { within } from "../support/async.js";
import type { Store } from "./store.js";

/** A store's first call starts a thread or a connection, so a tight `auditTimeoutMs` is not held against it. */
const MIN_TIMEOUT_MS = 10_000;

/** The same store, with a deadline on each call and a `StoreError` for each failure. */
export function boundedStore(store: Store, auditTimeoutMs: number): Store {
  const timeoutMs = Math.max(auditTimeoutMs, MIN_TIMEOUT_MS);
  const bounded = async <T>(call: () => Promise<T>, ms = timeoutMs) => {
    try {
      return await within(
        ms,
        call(),
        () => new StoreError("timeout", `The store did not answer within ${ms} ms`),
      );
    } catch (error) {
      throw error instanceof StoreError
        ? error
        : new StoreError("unavailable", `The store failed: ${messageOf(error)}`, error);
    }
  };
  return {
    open: (id, options) => bounded(() => store.open(id, options)),
    append: (id, epoch, seq, records) => bounded(() => store.append(id, epoch, seq, records), auditTimeoutMs),
    read: (id, fromSeq) => bounded(() => store.read(id, fromSeq)),
    describe: (id) => bounded(() => store.describe(id)),
    list: (filter) => bounded(() => store.list(filter)),
    delete: (id) => bounded(() => store.delete(id)),
    close: () => bounded(() => store.close(), auditTimeoutMs),
  };
}
