import { messageOf, StoreError } from "../../errors.js";
import type { JournalRecord } from "../records.js";
import { corrupt } from "../session-state.js";
import { isNewAppend, type Inactivity, type SessionInfo, type Store } from "../store.js";
import { backoff } from "./backoff.js";
import { decode, encode } from "./codec.js";
import type { Append, Database, SessionRow } from "./database.js";
import { GroupCommit, MAX_GROUP_BYTES } from "./group-commit.js";

/** A larger append is written in parts, so that it stalls neither the host nor other sessions. */
const PART_BYTES = 2 * MAX_GROUP_BYTES;

/** The store contract on top of a database. */
export class DatabaseStore implements Store {
  readonly #database: Database;
  readonly #commits: GroupCommit;
  readonly #appending = new Set<Promise<void>>();

  constructor(database: Database) {
    this.#database = database;
    this.#commits = new GroupCommit(database);
  }

  async open(id: string, { create, owner }: { create: boolean; owner?: string }) {
    const row = await this.#database.open(id, create, owner ?? null, new Date().toISOString());
    return row && { ...infoOf(row), epoch: row.epoch };
  }

  async append(id: string, epoch: number, seq: number, records: readonly JournalRecord[]): Promise<void> {
    if (records.length === 0) {
      // There is nothing to write, but this throws if the writer has lost the session.
      isNewAppend(id, await this.#database.describe(id), epoch, seq, 0);
      return;
    }
    const appending = this.#appendInParts(id, epoch, seq, records);
    this.#appending.add(appending);
    try {
      await appending;
    } finally {
      this.#appending.delete(appending);
    }
  }

  async read(id: string, fromSeq: number): Promise<JournalRecord[]> {
    const rows = await this.#database.read(id, fromSeq);
    return rows.map(({ seq, body }, at) => {
      if (seq !== fromSeq + at) throw corrupt(id, fromSeq + at, "the record is missing");
      try {
        return decode(body);
      } catch (error) {
        // A JSON error quotes the text, which may be the user's.
        throw corrupt(id, seq, error instanceof SyntaxError ? "it is not JSON" : messageOf(error));
      }
    });
  }

  async describe(id: string): Promise<SessionInfo | undefined> {
    const row = await this.#database.describe(id);
    return row && infoOf(row);
  }

  async list({ owner, after }: { owner?: string; after: string }): Promise<SessionInfo[]> {
    return (await this.#database.list(owner ?? null, after)).map(infoOf);
  }

  delete(id: string): Promise<void> {
    return this.#database.delete(id);
  }

  deleteInactive({ inactiveSince, owner }: Inactivity): Promise<string[]> {
    return this.#database.deleteInactive(inactiveSince, owner ?? null);
  }

  async close(): Promise<void> {
    while (this.#appending.size > 0) await Promise.allSettled(this.#appending);
    await this.#database.close();
  }

  async #appendInParts(id: string, epoch: number, seq: number, records: readonly JournalRecord[]) {
    for (let next = 0; next < records.length;) {
      const from = seq + next;
      const bodies: string[] = [];
      let bytes = 0;
      while (next < records.length && bytes < PART_BYTES) {
        const body = encode(records[next++]!);
        bodies.push(body);
        bytes += body.length;
      }
      // Only the last part moves the length, and so makes them all count.
      const length = next < records.length ? seq : seq + next;
      const head = await this.#write({ id, epoch, seq, from, bodies, length }, bytes);
      if (!isNewAppend(id, head, epoch, seq, records.length)) return;
    }
  }

  /** A locked session waits here, where it holds neither a connection nor its group. */
  async #write(append: Append, bytes: number) {
    const wait = backoff();
    for (;;) {
      const met = await this.#commits.write(append, bytes);
      if (met !== "locked") return met;
      if (!(await wait())) {
        throw new StoreError("timeout", `Another transaction keeps session ${append.id} locked`);
      }
    }
  }
}

function infoOf({ id, owner, createdAt, updatedAt, length }: SessionRow): SessionInfo {
  return {
    id,
    ...(owner !== null && { owner }),
    createdAt,
    ...(updatedAt !== null && { updatedAt }),
    length,
  };
}
