/** What SQLite and PostgreSQL each provide. Only plain data passes, so that it can cross a thread. */
import { StoreError } from "../../errors.js";
import type { Head } from "../store.js";

export const FORMAT_VERSION = 1;
/** A page of records ends once it is this large. */
export const PAGE_BYTES = 512 << 10;

export interface SessionRow extends Head {
  readonly id: string;
  readonly owner: string | null;
  readonly createdAt: string;
}

export interface RecordRow {
  readonly seq: number;
  readonly body: string;
}

export interface Append {
  readonly id: string;
  readonly epoch: number;
  readonly seq: number;
  readonly bodies: readonly string[];
}

export interface Database {
  open(id: string, create: boolean, owner: string | null, now: string): Promise<SessionRow | undefined>;
  /** One transaction. Writes each append that meets the head it expects, and returns the heads that they met. */
  commit(appends: readonly Append[]): Promise<(Head | undefined)[]>;
  read(id: string, fromSeq: number): Promise<RecordRow[]>;
  describe(id: string): Promise<SessionRow | undefined>;
  list(owner: string | null, after: string): Promise<SessionRow[]>;
  delete(id: string): Promise<void>;
  close(): Promise<void>;
}

export function checkFormat(version: number, place: string): void {
  if (version === FORMAT_VERSION) return;
  throw new StoreError(
    "unsupported_format",
    `${place} has format version ${version}, but this release reads version ${FORMAT_VERSION}; upgrade hustle-runtime`,
  );
}
