/**
 * The tables, as the steps that lead to them. A step is one query, and so one transaction: an interruption leaves the
 * format before it. Several processes may take a step at once, so each waits its turn and is harmless to repeat.
 */
import { UPGRADE_NOTICE } from "./database.js";

const IN_TURN = "SELECT pg_advisory_xact_lock(hashtext('hustle-runtime schema'))";
const NOW = `to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;

const FORMAT_1 = `
  ${IN_TURN};
  CREATE SEQUENCE IF NOT EXISTS hustle_epochs;
  CREATE TABLE IF NOT EXISTS hustle_sessions (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    owner text,
    created_at text NOT NULL,
    epoch bigint NOT NULL,
    length integer NOT NULL
  );
  CREATE INDEX IF NOT EXISTS hustle_sessions_by_owner ON hustle_sessions (owner, id);
  CREATE TABLE IF NOT EXISTS hustle_records (
    session bigint NOT NULL REFERENCES hustle_sessions ON DELETE CASCADE,
    seq integer NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (session, seq)
  );
  CREATE TABLE IF NOT EXISTS hustle_format (version integer PRIMARY KEY);
  INSERT INTO hustle_format SELECT 1 WHERE NOT EXISTS (SELECT FROM hustle_format)`;

/**
 * A whole group of appends in one statement. It waits for no row: a session that is locked comes back with no epoch.
 * JSON holds no line break, so the bodies travel as the lines of one text, which needs no escaping.
 *
 * Planning costs more than a small commit does. A function keeps its plan, as a prepared statement would, but also
 * behind a pooler. The settings make that one plan fit tables and groups of any size.
 */
const COMMIT_FUNCTION = `
  CREATE OR REPLACE FUNCTION hustle_commit(
    ids text[], epochs bigint[], seqs int[], lengths int[], line_appends int[], line_seqs int[], lines text, stamp text
  ) RETURNS TABLE (id text, epoch float8, length int) LANGUAGE plpgsql
  SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_nestloop = off SET jit = off AS $$
  #variable_conflict use_column
  BEGIN RETURN QUERY
    WITH appends AS (
      SELECT * FROM unnest(ids, epochs, seqs, lengths) WITH ORDINALITY AS a (id, epoch, seq, length, n)
    ), heads AS MATERIALIZED (
      SELECT key, id, epoch, length FROM hustle_sessions WHERE id = ANY (ids) FOR NO KEY UPDATE SKIP LOCKED
    ), accepted AS (
      UPDATE hustle_sessions s SET length = a.length, updated_at = greatest(s.updated_at, stamp)
      FROM heads h JOIN appends a ON a.id = h.id AND a.epoch = h.epoch AND a.seq = h.length
      WHERE s.id = ANY (ids) AND s.id = h.id RETURNING s.key, a.n
    ), written AS (
      INSERT INTO hustle_records (session, seq, body)
      SELECT key, seq, body FROM unnest(line_appends, line_seqs, string_to_array(lines, chr(10))) AS r (n, seq, body)
      JOIN accepted USING (n) ON CONFLICT (session, seq) DO UPDATE SET body = excluded.body
    )
    SELECT id, epoch::float8, length FROM heads
    UNION ALL
    SELECT id, NULL, NULL FROM hustle_sessions WHERE id = ANY (ARRAY(SELECT unnest(ids) EXCEPT SELECT id FROM heads));
  END $$`;

/**
 * Format 1 does not say when a session was last used, so each counts as used now. Running writers queue behind
 * an ALTER that waits for its lock, so it gives up soon and is tried again.
 *
 * A process of 0.1.0 may still be connected. It sets neither new column, so a session with no `opens` is still its
 * own, and is stamped here. Any other it may not take over.
 */
const FORMAT_2 = `
  ${IN_TURN};
  SET LOCAL lock_timeout = 500;
  ALTER TABLE hustle_sessions
    ADD COLUMN IF NOT EXISTS updated_at text COLLATE "C" NOT NULL DEFAULT ${NOW},
    ADD COLUMN IF NOT EXISTS opens bigint NOT NULL DEFAULT 0;
  CREATE INDEX IF NOT EXISTS hustle_sessions_by_use ON hustle_sessions (updated_at);
  CREATE OR REPLACE FUNCTION hustle_old_writer() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF OLD.opens > 0 THEN RAISE EXCEPTION '${UPGRADE_NOTICE}'; END IF;
    NEW.updated_at := greatest(OLD.updated_at, ${NOW});
    RETURN NEW;
  END $$;
  DROP TRIGGER IF EXISTS old_writer ON hustle_sessions;
  CREATE TRIGGER old_writer BEFORE UPDATE ON hustle_sessions FOR EACH ROW
    WHEN (NEW.opens = OLD.opens AND CASE WHEN OLD.opens = 0 THEN NEW.length > OLD.length ELSE NEW.epoch <> OLD.epoch END)
    EXECUTE FUNCTION hustle_old_writer();
  ${COMMIT_FUNCTION};
  UPDATE hustle_format SET version = 2 WHERE version = 1`;

/** The step at index n leads from format n to the next. */
export const MIGRATIONS = [FORMAT_1, FORMAT_2];
