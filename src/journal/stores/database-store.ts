import { messageOf } from "../../errors.js";
import { breathe, deferred, type Deferred } from "../../support/async.js";
import type { JournalRecord } from "../records.js";
import { corrupt } from "../session-state.js";
import { isNewAppend, type Head, type SessionInfo, type Store } from "../store.js";
import { decode, encode } from "./codec.js";
import type { Append, Database, SessionRow } from "./database.js";

const ENCODED_BYTES_PER_TURN = 1 << 20;
/** With groups this small and two of them under way, the host prepares one while the database writes the other. */
const MAX_GROUP_BYTES = 512 << 10;
const MAX_COMMITS = 2;

interface Queued {
  readonly append: Append;
  readonly bytes: number;
  readonly met: Deferred<Head | undefined>;
}

/** The store contract on top of a database: encoding, and one commit for the appends of many sessions. */
export class DatabaseStore implements Store {
  readonly #database: Database;
  readonly #queue: Queued[] = [];
  readonly #commits = new Set<Promise<void>>();
  #isCommitDue = false;

  constructor(database: Database) {
    this.#database = database;
  }

  async open(id: string, { create, owner }: { create: boolean; owner?: string }) {
    const row = await this.#database.open(id, create, owner ?? null, new Date().toISOString());
    return row && { ...infoOf(row), epoch: row.epoch };
  }

  async append(id: string, epoch: number, seq: number, records: readonly JournalRecord[]): Promise<void> {
    const bodies: string[] = [];
    let bytes = 0;
    let breathedAt = 0;
    for (const record of records) {
      if (bytes - breathedAt > ENCODED_BYTES_PER_TURN) {
        await breathe();
        breathedAt = bytes;
      }
      const body = encode(record);
      bodies.push(body);
      bytes += body.length;
    }
    const met = deferred<Head | undefined>();
    this.#queue.push({ append: { id, epoch, seq, bodies }, bytes, met });
    this.#commitSoon();
    isNewAppend(id, await met.promise, epoch, seq, records.length);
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

  async close(): Promise<void> {
    do await Promise.all(this.#commits);
    while (this.#startCommits());
    await this.#database.close();
  }

  /** The sessions that one commit wakes all append again before the next tick. */
  #commitSoon(): void {
    if (this.#isCommitDue) return;
    this.#isCommitDue = true;
    process.nextTick(() => {
      this.#isCommitDue = false;
      this.#startCommits();
    });
  }

  /** Returns whether any commit is under way. */
  #startCommits(): boolean {
    while (this.#queue.length > 0 && this.#commits.size < MAX_COMMITS) {
      const commit = this.#commit(this.#takeGroup()).then(() => {
        this.#commits.delete(commit);
        this.#commitSoon();
      });
      this.#commits.add(commit);
    }
    return this.#commits.size > 0;
  }

  async #commit(group: Queued[]): Promise<void> {
    try {
      const heads = await this.#database.commit(group.map(({ append }) => append));
      group.forEach(({ met }, at) => met.resolve(heads[at]));
    } catch (error) {
      for (const { met } of group) met.reject(error);
    }
  }

  #takeGroup(): Queued[] {
    let bytes = 0;
    const end = this.#queue.findIndex((queued) => (bytes += queued.bytes) > MAX_GROUP_BYTES);
    return this.#queue.splice(0, end < 0 ? Infinity : Math.max(1, end));
  }
}

function infoOf({ id, owner, createdAt, length }: SessionRow): SessionInfo {
  return { id, ...(owner !== null && { owner }), createdAt, length };
}
