import { PAGE_LENGTH, type Head } from "../store.js";
import { PAGE_BYTES, type Database, type RecordRow, type SessionRow } from "./database.js";
import type { PostgresConnection } from "./postgres-connection.js";

/** `pg` returns a bigint as a string. An epoch fits a double exactly. */
const SESSION = `id, owner, created_at AS "createdAt", epoch::float8, length`;

const RESTORE = `
  UPDATE hustle_sessions SET epoch = nextval('hustle_epochs')
  WHERE id = $1 AND ($2::text IS NULL OR owner = $2) RETURNING ${SESSION}`;

const CREATE_OR_RESTORE = `
  INSERT INTO hustle_sessions AS s (id, owner, created_at, epoch, length) VALUES ($1, $2, $3, nextval('hustle_epochs'), 0)
  ON CONFLICT (id) DO UPDATE SET epoch = nextval('hustle_epochs') WHERE $2::text IS NULL OR s.owner = $2
  RETURNING ${SESSION}`;

/**
 * A whole group in one statement. Rows are locked in the order of their ids, so that processes cannot
 * deadlock. JSON holds no line break, so the bodies travel as the lines of one text, which needs no escaping.
 */
const COMMIT = `
  WITH appends AS (
    SELECT * FROM unnest($1::text[], $2::bigint[], $3::int[], $4::int[]) WITH ORDINALITY AS a (id, epoch, seq, count, n)
  ), heads AS MATERIALIZED (
    SELECT key, id, epoch, length FROM hustle_sessions WHERE id = ANY ($1::text[]) ORDER BY id FOR UPDATE
  ), accepted AS (
    UPDATE hustle_sessions s SET length = a.seq + a.count
    FROM heads h JOIN appends a ON a.id = h.id AND a.epoch = h.epoch AND a.seq = h.length
    WHERE s.id = ANY ($1::text[]) AND s.key = h.key RETURNING s.key, a.n
  ), written AS (
    INSERT INTO hustle_records (session, seq, body)
    SELECT key, seq, body FROM unnest($5::int[], $6::int[], string_to_array($7, chr(10))) AS r (n, seq, body) JOIN accepted USING (n)
  )
  SELECT id, epoch::float8, length FROM heads`;

const PAGE = `
  SELECT seq, body FROM (
    SELECT seq, body, sum(octet_length(body)) OVER (ORDER BY seq) - octet_length(body) AS before FROM hustle_records
    WHERE session = (SELECT key FROM hustle_sessions WHERE id = $1) AND seq >= $2 ORDER BY seq LIMIT ${PAGE_LENGTH}
  ) page WHERE before < ${PAGE_BYTES} ORDER BY seq`;

const LIST = `
  SELECT ${SESSION} FROM hustle_sessions WHERE ($1::text IS NULL OR owner = $1) AND id > $2 ORDER BY id LIMIT ${PAGE_LENGTH}`;

export function postgresQueries(connection: PostgresConnection): Database {
  return {
    async open(id, create, owner, now) {
      const [text, values] = create ? [CREATE_OR_RESTORE, [id, owner, now]] : [RESTORE, [id, owner]];
      return (await connection.write<SessionRow>(text, values))[0];
    },

    async commit(appends) {
      const heads = await connection.write<Head & { id: string }>(COMMIT, [
        appends.map(({ id }) => id),
        appends.map(({ epoch }) => epoch),
        appends.map(({ seq }) => seq),
        appends.map(({ bodies }) => bodies.length),
        appends.flatMap(({ bodies }, at) => bodies.map(() => at + 1)),
        appends.flatMap(({ bodies, seq }) => bodies.map((_, at) => seq + at)),
        appends.flatMap(({ bodies }) => bodies).join("\n"),
      ]);
      const byId = new Map(heads.map((head) => [head.id, head]));
      return appends.map(({ id }) => byId.get(id));
    },

    read: (id, fromSeq) => connection.query<RecordRow>(PAGE, [id, fromSeq]),

    async describe(id) {
      return (
        await connection.query<SessionRow>(`SELECT ${SESSION} FROM hustle_sessions WHERE id = $1`, [id])
      )[0];
    },

    list: (owner, after) => connection.query<SessionRow>(LIST, [owner, after]),

    async delete(id) {
      // The records go by cascade, which also sees those that a writer commits while this waits for its lock.
      await connection.write("DELETE FROM hustle_sessions WHERE id = $1", [id]);
    },

    close: () => connection.close(),
  };
}
