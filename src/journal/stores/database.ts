/** What SQLite and PostgreSQL each provide. Only plain data passes, so that it can cross a thread. */
import { StoreError } from "../../errors.js";
import type { Head } from "../store.js";

export const FORMAT_VERSION = 2;
/** A page of records ends once it is this large. */
export const PAGE_BYTES = 512 << 10;
/** A page of deletions ends at this many sessions or records, so that it holds its locks only briefly. */
export const DELETION_PAGE_LENGTH = 1000;
export const DELETION_PAGE_RECORDS = 10_000;

/** What a process of 0.1.0 is told when it opens a session that may hold records it would misread. */
export const UPGRADE_NOTICE = "This session has been opened by a newer release; upgrade hustle-runtime";

export interface SessionRow extends Head {
  readonly id: string;
  readonly owner: string | null;
  readonly createdAt: string;
  /** Null in a store of format 1, which is only ever read. */
  readonly updatedAt: string | null;
}

export interface RecordRow {
  readonly seq: number;
  readonly body: string;
}

/**
 * An append, or one part of a large one. Rows past a session's length are never read, and are overwritten by the
 * next append. So parts can be written one by one, and only the last, which moves the length, makes them count.
 */
export interface Append {
  readonly id: string;
  /** The head that it expects. */
  readonly epoch: number;
  readonly seq: number;
  /** The position of the first body. */
  readonly from: number;
  readonly bodies: readonly string[];
  /** The session's length afterwards. */
  readonly length: number;
}

/** The head that an append met: none if the session is gone, "locked" if another transaction holds it. */
export type Met = Head | undefined | "locked";

export interface Database {
  open(id: string, create: boolean, owner: string | null, now: string): Promise<SessionRow | undefined>;
  /** One transaction. Writes each append that meets the head it expects. */
  commit(appends: readonly Append[], now: string): Promise<Met[]>;
  read(id: string, fromSeq: number): Promise<RecordRow[]>;
  describe(id: string): Promise<SessionRow | undefined>;
  list(owner: string | null, after: string): Promise<SessionRow[]>;
  delete(id: string): Promise<void>;
  deleteInactive(since: string, owner: string | null): Promise<string[]>;
  close(): Promise<void>;
}

export function checkFormat(version: number, place: string): number {
  if (version >= 1 && version <= FORMAT_VERSION) return version;
  throw new StoreError(
    "unsupported_format",
    `${place} has format version ${version}, but this release reads versions 1 to ${FORMAT_VERSION}; upgrade hustle-runtime`,
  );
}
