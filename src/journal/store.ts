/** The contract that every store keeps. test/journal/store-contract.test.ts is its other half. */
import { StoreError } from "../errors.js";
import type { JournalRecord } from "./records.js";

export interface SessionInfo {
  readonly id: string;
  readonly owner?: string;
  /** An ISO 8601 time. */
  readonly createdAt: string;
  /** How many records the journal holds. */
  readonly length: number;
}

/** Where a journal stands, and who may write to it. */
export interface Head {
  readonly epoch: number;
  readonly length: number;
}

export interface Store {
  /**
   * Gives the caller an epoch that this id has never had, even before a deletion, and so fences every
   * earlier writer. With `create`, a missing session is made. Returns nothing, and fences nobody, if the
   * session is missing or if `owner` is given and is not its owner.
   */
  open(id: string, options: { create: boolean; owner?: string }): Promise<(SessionInfo & Head) | undefined>;
  /** Atomic, and durable once it resolves. Repeating it is harmless. An old epoch is `fenced`. */
  append(id: string, epoch: number, expectedSeq: number, records: readonly JournalRecord[]): Promise<void>;
  /** One page of records, starting at `fromSeq`. It is empty past the end. */
  read(id: string, fromSeq: number): Promise<readonly JournalRecord[]>;
  describe(id: string): Promise<SessionInfo | undefined>;
  /** One page of the sessions whose ids sort after `after`. It is empty past the end. */
  list(filter: { owner?: string; after: string }): Promise<readonly SessionInfo[]>;
  delete(id: string): Promise<void>;
  /** Releases threads and connections. The next call takes them up again, so rigs may share a store. */
  close(): Promise<void>;
}

export const PAGE_LENGTH = 256;

/** Given the head that an append met: true if it is to be written, false if it was written before. */
export function isNewAppend(
  id: string,
  head: Head | undefined,
  epoch: number,
  seq: number,
  count: number,
): boolean {
  if (head?.epoch !== epoch) throw fenced(id, head ? "restored elsewhere" : "deleted");
  if (head.length === seq) return true;
  if (head.length >= seq + count) return false;
  throw new StoreError("corrupt", `Session ${id} has ${head.length} records, but its writer expected ${seq}`);
}

export function fenced(id: string, what: "restored elsewhere" | "deleted"): StoreError {
  return new StoreError("fenced", `Session ${id} was ${what}, so this writer has lost it`);
}
