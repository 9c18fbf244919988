import type Sqlite from "better-sqlite3";
import { PAGE_LENGTH, type Head } from "../store.js";
import { PAGE_BYTES, type Append, type Database, type RecordRow, type SessionRow } from "./database.js";

type Synchronous<Methods extends Record<keyof Methods, (...args: never) => unknown>> = {
  [Name in keyof Methods]: (...args: Parameters<Methods[Name]>) => Awaited<ReturnType<Methods[Name]>>;
};

const SESSION = "id, owner, created_at AS createdAt, epoch, length";

export function sqliteQueries(db: Sqlite.Database): Synchronous<Database> {
  const query = <Row = never>(sql: string) => db.prepare<unknown[], Row>(sql);
  const nextEpoch = query<number>("UPDATE last_epoch SET value = value + 1 RETURNING value").pluck();
  const create = query(
    "INSERT INTO sessions (id, owner, created_at, epoch, length) VALUES (?, ?, ?, 0, 0) ON CONFLICT DO NOTHING",
  );
  const claim = query<SessionRow>(
    `UPDATE sessions SET epoch = @epoch WHERE id = @id AND (@owner IS NULL OR owner = @owner) RETURNING ${SESSION}`,
  );
  const head = query<Head & { key: number }>("SELECT key, epoch, length FROM sessions WHERE id = ?");
  const insert = query("INSERT INTO records VALUES (?, ?, ?)");
  const advance = query("UPDATE sessions SET length = ? WHERE key = ?");
  const page = query<RecordRow>(
    `SELECT seq, body FROM records WHERE session = (SELECT key FROM sessions WHERE id = ?) AND seq >= ?
     ORDER BY seq LIMIT ${PAGE_LENGTH}`,
  );
  const describe = query<SessionRow>(`SELECT ${SESSION} FROM sessions WHERE id = ?`);
  const listWhere = (condition: string) =>
    query<SessionRow>(`SELECT ${SESSION} FROM sessions WHERE ${condition} ORDER BY id LIMIT ${PAGE_LENGTH}`);
  const listAll = listWhere("id > ?");
  const listOwned = listWhere("owner = ? AND id > ?");
  const deleteRecords = query("DELETE FROM records WHERE session = (SELECT key FROM sessions WHERE id = ?)");
  const deleteSession = query("DELETE FROM sessions WHERE id = ?");

  /** Takes the write lock first, because a transaction that reads and then writes cannot wait for it. */
  function writing<Args extends unknown[], Result>(
    body: (...args: Args) => Result,
  ): (...args: Args) => Result {
    const transaction = db.transaction(body);
    return (...args) => transaction.immediate(...(args as Parameters<typeof transaction.immediate>));
  }

  function append({ id, epoch, seq, bodies }: Append): Head | undefined {
    const met = head.get(id);
    if (met?.epoch === epoch && met.length === seq) {
      bodies.forEach((body, at) => insert.run(met.key, seq + at, body));
      advance.run(seq + bodies.length, met.key);
    }
    return met;
  }

  const erase = writing((id: string) => {
    deleteRecords.run(id);
    deleteSession.run(id);
  });

  return {
    open: writing((id: string, mayCreate: boolean, owner: string | null, now: string) => {
      if (mayCreate) create.run(id, owner, now);
      return claim.get({ id, owner, epoch: nextEpoch.get() });
    }),
    commit: writing((appends: readonly Append[]) => appends.map(append)),
    read(id, fromSeq) {
      const rows: RecordRow[] = [];
      let bytes = 0;
      for (const row of page.iterate(id, fromSeq)) {
        rows.push(row);
        if ((bytes += row.body.length) >= PAGE_BYTES) break;
      }
      return rows;
    },
    describe: (id) => describe.get(id),
    list: (owner, after) => (owner === null ? listAll.all(after) : listOwned.all(owner, after)),
    delete: erase,
    close: () => void db.close(),
  };
}
