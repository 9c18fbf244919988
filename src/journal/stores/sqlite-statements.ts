import type Sqlite from "better-sqlite3";

export type Query = <Row = never>(sql: string) => Sqlite.Statement<unknown[], Row>;

/** Prepares each statement on first use, since those that write do not fit a read-only store of format 1. */
export function queryCache(db: Sqlite.Database): Query {
  const prepared = new Map<string, Sqlite.Statement>();
  return <Row>(sql: string) => {
    if (!prepared.has(sql)) prepared.set(sql, db.prepare(sql));
    return prepared.get(sql) as Sqlite.Statement<unknown[], Row>;
  };
}

/** The rows up to and including the one that reaches `limit`. */
export function takeUpTo<Row>(limit: number, rows: Iterable<Row>, sizeOf: (row: Row) => number): Row[] {
  const taken: Row[] = [];
  let size = 0;
  for (const row of rows) {
    taken.push(row);
    if ((size += sizeOf(row)) >= limit) break;
  }
  return taken;
}
