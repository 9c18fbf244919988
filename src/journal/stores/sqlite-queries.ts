import type Sqlite from "better-sqlite3";
import { PAGE_LENGTH, type Head } from "../store.js";
import {
  DELETION_PAGE_LENGTH,
  DELETION_PAGE_RECORDS,
  PAGE_BYTES,
  type Append,
  type RecordRow,
  type SessionRow,
} from "./database.js";
import { BUSY_TIMEOUT_MS, formatOf } from "./sqlite-file.js";
import { queryCache, takeUpTo } from "./sqlite-statements.js";
import { sqliteRecords } from "./sqlite-records.js";

export type SqliteQueries = ReturnType<typeof sqliteQueries>;

/** A checkpoint keeps all writers out while it waits for a reader. */
const CHECKPOINT_WAIT_MS = 20;

export function sqliteQueries(db: Sqlite.Database) {
  const query = queryCache(db);
  const records = sqliteRecords(query);
  const updatedAt = formatOf(db) === 1 ? "NULL" : "updated_at";
  const session = `id, owner, created_at AS createdAt, ${updatedAt} AS updatedAt, epoch, length`;

  /** Takes the write lock first, because a transaction that reads and then writes cannot wait for it. */
  function writing<Args extends unknown[], Result>(
    body: (...args: Args) => Result,
  ): (...args: Args) => Result {
    const transaction = db.transaction(body);
    return (...args) => transaction.immediate(...(args as Parameters<typeof transaction.immediate>));
  }

  function withSetting<Result>(name: string, value: unknown, usual: unknown, body: () => Result): Result {
    db.exec(`PRAGMA ${name} = ${String(value)}`);
    try {
      return body();
    } finally {
      db.exec(`PRAGMA ${name} = ${String(usual)}`);
    }
  }

  const claim = writing((id: string, create: boolean, owner: string | null, now: string) => {
    if (create) {
      query(
        `INSERT INTO sessions (id, owner, created_at, updated_at, epoch, length) VALUES (?, ?, ?, ?, 0, 0)
         ON CONFLICT DO NOTHING`,
      ).run(id, owner, now, now);
    }
    query("UPDATE last_epoch SET value = value + 1").run();
    return query<SessionRow>(
      `UPDATE sessions SET epoch = (SELECT value FROM last_epoch), opens = opens + 1
       WHERE id = @id AND (@owner IS NULL OR owner = @owner) RETURNING ${session}`,
    ).get({ id, owner });
  });

  const headOf = (id: string) =>
    query<Head & { key: number }>("SELECT key, epoch, length FROM sessions WHERE id = ?").get(id);

  function append({ id, epoch, seq, from, bodies, length }: Append, now: string): Head | undefined {
    const met = headOf(id);
    if (met?.epoch !== epoch || met.length !== seq) return met;
    bodies.forEach((body, at) => records.put(met.key, from + at, body));
    const advance = query("UPDATE sessions SET length = ?, updated_at = max(updated_at, ?) WHERE key = ?");
    advance.run(length, now, met.key);
    return met;
  }

  function erase(sessions: readonly { key: number }[]): void {
    records.erase(sessions.map(({ key }) => key));
    for (const { key } of sessions) query("DELETE FROM sessions WHERE key = ?").run(key);
  }

  const ownedBy = (owner: string | null) => (owner === null ? "@owner IS NULL" : "owner = @owner");

  return {
    /** It needs no sync of its own: the first append brings one, and a power cut ends the fenced writer too. */
    open: (...args: Parameters<typeof claim>) =>
      withSetting("synchronous", "NORMAL", "FULL", () => claim(...args)),

    commit: writing((appends: readonly Append[], now: string) => appends.map((each) => append(each, now))),

    read(id: string, fromSeq: number) {
      const page = query<RecordRow>(
        `SELECT seq, body FROM sessions JOIN records ON session = key WHERE id = ? AND seq >= ? AND seq < length
         ORDER BY seq LIMIT ${PAGE_LENGTH}`,
      );
      return takeUpTo(PAGE_BYTES, page.iterate(id, fromSeq), ({ body }) => body.length);
    },

    describe: (id: string) => query<SessionRow>(`SELECT ${session} FROM sessions WHERE id = ?`).get(id),

    list: (owner: string | null, after: string) =>
      query<SessionRow>(
        `SELECT ${session} FROM sessions WHERE ${ownedBy(owner)} AND id > @after ORDER BY id LIMIT ${PAGE_LENGTH}`,
      ).all({ owner, after }),

    delete: writing((id: string) => {
      const head = headOf(id);
      if (head) erase([head]);
    }),

    deleteInactive: writing((since: string, owner: string | null) => {
      const inactive = query<{ key: number; id: string; length: number }>(
        `SELECT key, id, length FROM sessions WHERE ${ownedBy(owner)} AND updated_at < @since LIMIT ${DELETION_PAGE_LENGTH}`,
      );
      const page = takeUpTo(
        DELETION_PAGE_RECORDS,
        inactive.iterate({ owner, since }),
        ({ length }) => length,
      );
      erase(page);
      return page.map(({ id }) => id);
    }),

    /** False if another connection was in the way. */
    emptyWal: () =>
      withSetting("busy_timeout", CHECKPOINT_WAIT_MS, BUSY_TIMEOUT_MS, () => {
        const isBusy = db.pragma("wal_checkpoint(TRUNCATE)", { simple: true });
        return !isBusy;
      }),

    close: () => void db.close(),
  };
}
