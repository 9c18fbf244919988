/**
 * Writes and erases the rows of the records table so that erased text leaves no copy in the file.
 *
 * `secure_delete` is not enough. A DELETE makes SQLite rebalance the pages around it, which can leave stale copies of
 * the neighbouring rows in their unused space, and those outlive their own session. Adding a row at the end, or
 * shrinking one, moves nothing. So the table is a queue: an erased row is blanked where it stands, live rows are moved
 * from the front to the end, and blank rows are deleted only at the front, far from any text.
 */
import { sum } from "../../support/data.js";
import { takeUpTo, type Query } from "./sqlite-statements.js";

/** The session of a blank row. Keys start at 1. */
const NOBODY = 0;
/** More blank rows than fit the three pages that one rebalancing touches. */
const MARGIN_ROWS = 1500;
/** Bounds one transaction. What is left goes with later deletions. */
const MAX_DELETED_ROWS = 50_000;

interface Place {
  readonly rowid: number;
  readonly bytes: number;
}

const PLACE = "rowid, octet_length(body) AS bytes";

export function sqliteRecords(query: Query) {
  function blank({ rowid }: Place): void {
    query(
      `UPDATE records SET body = '', session = ${NOBODY},
         seq = (SELECT coalesce(max(seq), 0) + 1 FROM records WHERE session = ${NOBODY}) WHERE rowid = ?`,
    ).run(rowid);
  }

  function put(session: number, seq: number, body: string): void {
    const insert = query("INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO NOTHING");
    if (insert.run(session, seq, body).changes > 0) return;
    blank(query<Place>(`SELECT ${PLACE} FROM records WHERE session = ? AND seq = ?`).get(session, seq)!);
    insert.run(session, seq, body);
  }

  function moveToEnd(place: Place): void {
    type Row = { session: number; seq: number; body: string };
    const { session, seq, body } = query<Row>("SELECT * FROM records WHERE rowid = ?").get(place.rowid)!;
    blank(place);
    put(session, seq, body);
  }

  const live = () => query<Place>(`SELECT ${PLACE} FROM records WHERE session <> ${NOBODY} ORDER BY rowid`);

  /** It moves as much as was erased, which keeps the table within about twice the most that it has held. */
  function reclaim(erasedBytes: number): void {
    for (const place of takeUpTo(erasedBytes, live().iterate(), ({ bytes }) => bytes)) moveToEnd(place);
    const firstLive = live().get();
    const lastSafe = firstLive
      ? query<Place>(
          `SELECT rowid FROM records WHERE rowid < ? ORDER BY rowid DESC LIMIT 1 OFFSET ${MARGIN_ROWS}`,
        ).get(firstLive.rowid)
      : { rowid: Infinity };
    if (!lastSafe) return;
    query(
      `DELETE FROM records WHERE rowid IN (SELECT rowid FROM records WHERE rowid <= ? ORDER BY rowid LIMIT ${MAX_DELETED_ROWS})`,
    ).run(lastSafe.rowid);
  }

  function erase(sessions: readonly number[]): void {
    const placesOf = query<Place>(`SELECT ${PLACE} FROM records WHERE session = ?`);
    const places = sessions.flatMap((session) => placesOf.all(session));
    places.forEach(blank);
    if (places.length > 0) reclaim(sum(places, ({ bytes }) => bytes));
  }

  return { put, erase };
}
