import { messageOf, StoreError } from "../errors.js";
import { boundedStore } from "../journal/bounded-store.js";
import type { Store } from "../journal/store.js";
import { postgresStore } from "../journal/stores/postgres.js";
import { sqliteStore } from "../journal/stores/sqlite.js";
import { listSessions, notFound } from "../supervisor/archive.js";
import { complain, UsageError } from "./command.js";

const STORE_TIMEOUT_MS = 60_000;

/** Opens the store for as long as `use` runs. Read-only, it neither creates nor migrates one. */
export async function withStore<T>(
  location: string,
  use: (store: Store) => Promise<T>,
  { readOnly = true } = {},
): Promise<T> {
  // Anything that looks like a URL may hold a password, and must not be echoed as a file name.
  const open = location.includes("://") ? postgresStore : sqliteStore;
  const store = boundedStore(open(location, { readOnly }), STORE_TIMEOUT_MS);
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

/** The one session that is named, or else all, or all of one owner. */
export async function select(store: Store, id?: string, owner?: string) {
  if (id === undefined) return listSessions(store, owner);
  if (owner !== undefined) throw new UsageError("Give SESSION or --owner, not both");
  if (!(await store.describe(id))) throw notFound(id);
  return [{ id }];
}

/** Waits for a reading of one session. If that session is damaged, it says so and resolves to nothing. */
export async function ifReadable<T>(id: string, reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    const reason = error instanceof StoreError ? error.reason : "corrupt";
    if (reason === "corrupt") complain(`Cannot read session ${id}: ${messageOf(error)}`);
    // One that was deleted since it was listed is no fault.
    else if (reason !== "not_found") throw error;
    return undefined;
  }
}

/** All that `items` gives of one session, or none of it if that session is damaged. */
export async function allIfReadable<T>(id: string, items: AsyncIterable<T>): Promise<T[]> {
  return (await ifReadable(id, collect(items))) ?? [];
}

/** `Array.fromAsync`, which Node 20 lacks. */
async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
