import { codeOf, type StoreError } from "../../errors.js";
import { unicodeEscape } from "../../support/data.js";
import { PAGE_LENGTH, type Head } from "../store.js";
import {
  DELETION_PAGE_LENGTH,
  DELETION_PAGE_RECORDS,
  FORMAT_VERSION,
  PAGE_BYTES,
  type Database,
  type RecordRow,
  type SessionRow,
} from "./database.js";
import type { PostgresConnection } from "./postgres-connection.js";

/** `pg` returns a bigint as a string. An epoch fits a double exactly. */
const session = (format = FORMAT_VERSION) =>
  `id, owner, created_at AS "createdAt", ${format === 1 ? "NULL" : "updated_at"} AS "updatedAt", epoch::float8, length`;

/** Always true. A statement with it waits for a locked row only briefly, and frees its connection between tries. */
const IMPATIENT = "set_config('lock_timeout', '100', true) IS NOT NULL";

const RESTORE = `
  UPDATE hustle_sessions SET epoch = nextval('hustle_epochs'), opens = opens + 1
  WHERE id = $1 AND ($2::text IS NULL OR owner = $2) AND ${IMPATIENT} RETURNING ${session()}`;

const CREATE_OR_RESTORE = `
  INSERT INTO hustle_sessions AS s (id, owner, created_at, updated_at, epoch, length, opens)
  SELECT $1::text, $2::text, $3::text, $3::text, nextval('hustle_epochs'), 0, 1 WHERE ${IMPATIENT}
  ON CONFLICT (id) DO UPDATE SET epoch = nextval('hustle_epochs'), opens = s.opens + 1 WHERE $2 IS NULL OR s.owner = $2
  RETURNING ${session()}`;

const COMMIT = "SELECT * FROM hustle_commit($1, $2, $3, $4, $5, $6, $7, $8)";

const OF_SESSION = "session = (SELECT key FROM hustle_sessions WHERE id = $1)";

/**
 * A large body is left out and fetched alone, once its size is known and it can be given the time. The page is a range,
 * since for a LIMIT on a session that outgrew its statistics, the planner reads and sorts all of the rest.
 */
const PAGE = `
  SELECT seq, bytes, CASE WHEN bytes <= ${PAGE_BYTES} THEN body END AS body FROM (
    SELECT seq, body, octet_length(body) AS bytes, sum(octet_length(body)) OVER (ORDER BY seq) AS total FROM hustle_records
    WHERE ${OF_SESSION} AND seq >= $2
      AND seq < (SELECT least(length, $2 + ${PAGE_LENGTH}) FROM hustle_sessions WHERE id = $1)
  ) page WHERE total - bytes < ${PAGE_BYTES} ORDER BY seq`;

const RECORD = `SELECT seq, body FROM hustle_records WHERE ${OF_SESSION} AND seq = $2`;

const describe = (format: number) => `SELECT ${session(format)} FROM hustle_sessions WHERE id = $1`;

const list = (format: number) => `
  SELECT ${session(format)} FROM hustle_sessions WHERE ($1::text IS NULL OR owner = $1) AND id > $2
  ORDER BY id LIMIT ${PAGE_LENGTH}`;

/** The records go by cascade, which also sees those that a writer commits while this waits for its lock. */
const DELETE = `DELETE FROM hustle_sessions WHERE id = $1 AND ${IMPATIENT}`;

/** Locking a row checks its latest version against the condition, so a session that was just used stays. */
const DELETE_INACTIVE = `
  WITH inactive AS MATERIALIZED (
    SELECT key, length FROM hustle_sessions WHERE updated_at < $1 AND ($2::text IS NULL OR owner = $2)
    ORDER BY updated_at LIMIT ${DELETION_PAGE_LENGTH} FOR UPDATE SKIP LOCKED
  ), counted AS (
    SELECT key, sum(length) OVER (ORDER BY key) - length AS before FROM inactive
  )
  DELETE FROM hustle_sessions WHERE key = ANY (ARRAY(SELECT key FROM counted WHERE before < ${DELETION_PAGE_RECORDS}))
  RETURNING id`;

/** A database that is not in UTF-8 lacks some characters. JSON can spell them all in ASCII. */
const NOT_IN_ENCODING = "22P05";
const asAscii = (json: string) => json.replace(/[\u0080-\uffff]/g, unicodeEscape);

export function postgresQueries(connection: PostgresConnection): Database {
  return {
    async open(id, create, owner, now) {
      const [row] = create
        ? await connection.write<SessionRow>(CREATE_OR_RESTORE, [id, owner, now])
        : await connection.write<SessionRow>(RESTORE, [id, owner]);
      return row;
    },

    async commit(appends, now) {
      const send = (lines: string) => {
        const values = [
          appends.map(({ id }) => id),
          appends.map(({ epoch }) => epoch),
          appends.map(({ seq }) => seq),
          appends.map(({ length }) => length),
          appends.flatMap(({ bodies }, at) => bodies.map(() => at + 1)),
          appends.flatMap(({ bodies, from }) => bodies.map((_, at) => from + at)),
          lines,
          now,
        ];
        return connection.write<{ id: string } & (Head | { epoch: null })>(
          COMMIT,
          values,
          Buffer.byteLength(lines),
        );
      };
      const lines = appends.flatMap(({ bodies }) => bodies).join("\n");
      const heads = await send(lines).catch((error: StoreError) => {
        if (codeOf(error.cause) !== NOT_IN_ENCODING) throw error;
        return send(asAscii(lines));
      });
      const byId = new Map(heads.map((head) => [head.id, head.epoch === null ? ("locked" as const) : head]));
      return appends.map(({ id }) => byId.get(id));
    },

    async read(id, fromSeq) {
      type Row = { seq: number; bytes: number; body: string | null };
      const page = await connection.query<Row>(PAGE, [id, fromSeq], 2 * PAGE_BYTES);
      const small = page.filter((row): row is Row & RecordRow => row.body !== null);
      // A large body fills the page, so it can only be the last.
      const large = page[small.length];
      return large
        ? [...small, ...(await connection.query<RecordRow>(RECORD, [id, large.seq], large.bytes))]
        : small;
    },

    describe: async (id) => (await connection.query<SessionRow>(describe, [id]))[0],

    list: (owner, after) => connection.query<SessionRow>(list, [owner, after]),

    async delete(id) {
      await connection.write(DELETE, [id]);
    },

    async deleteInactive(since, owner) {
      return (await connection.write<{ id: string }>(DELETE_INACTIVE, [since, owner])).map(({ id }) => id);
    },

    close: () => connection.close(),
  };
}
