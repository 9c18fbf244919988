/** The contract that every store keeps. test/journal/store-contract.test.ts is its other half. */
import { z } from "zod";
import { StoreError } from "../errors.js";
import type { JournalRecord } from "./records.js";

export interface SessionInfo {
  readonly id: string;
  readonly owner?: string;
  /** An ISO 8601 time. */
  readonly createdAt: string;
  /**
   * The ISO 8601 time of the latest append, or of the creation. Opening and reading leave it alone, and it
   * never goes back. Absent if the store keeps no such time.
   */
  readonly updatedAt?: string;
  /** How many records the journal holds. */
  readonly length: number;
}

/** Where a journal stands, and who may write to it. */
export interface Head {
  readonly epoch: number;
  readonly length: number;
}

export interface Inactivity {
  /** An ISO 8601 time, as `toISOString` writes it. A session is inactive if its `updatedAt` is earlier. */
  readonly inactiveSince: string;
  readonly owner?: string;
}

export interface Store {
  /** @internal Where it keeps its journals, if that is on this machine. */
  readonly place?: "memory" | { readonly file: string };
  /**
   * Gives the caller an epoch that this id has never had, even before a deletion, and so fences every
   * earlier writer. With `create`, a missing session is made. Returns nothing, and fences nobody, if the
   * session is missing or if `owner` is given and is not its owner.
   */
  open(id: string, options: { create: boolean; owner?: string }): Promise<(SessionInfo & Head) | undefined>;
  /**
   * Atomic, and durable once it resolves. Repeating it is harmless. An old epoch is `fenced`. With no records
   * it only checks the epoch, and writes nothing.
   */
  append(id: string, epoch: number, expectedSeq: number, records: readonly JournalRecord[]): Promise<void>;
  /** One page of records, starting at `fromSeq`. It is empty past the end. */
  read(id: string, fromSeq: number): Promise<readonly JournalRecord[]>;
  describe(id: string): Promise<SessionInfo | undefined>;
  /** One page of the sessions whose ids sort after `after`. It is empty past the end. */
  list(filter: { owner?: string; after: string }): Promise<readonly SessionInfo[]>;
  delete(id: string): Promise<void>;
  /**
   * Deletes one page of inactive sessions and returns their ids; none when none is left. The check and the
   * deletion are one step, so a session that is appended to meanwhile stays.
   */
  deleteInactive?(filter: Inactivity): Promise<readonly string[]>;
  /** Releases threads and connections. The next call takes them up again, so rigs may share a store. */
  close(): Promise<void>;
}

/** @internal An id or an owner, which every store keeps unchanged as a key. */
export const label = z
  .string("must be a string")
  .regex(/^[^\p{Cc}\p{Cs}]{1,256}$/u, "must be 1 to 256 characters, with no control characters");

export const PAGE_LENGTH = 256;

/** The time that a deadline gains for moving this much data, so that a link of 256 KiB/s is fast enough. */
export function transferMs(bytes: number): number {
  return Math.floor(bytes / (256 << 10)) * 1000;
}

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
