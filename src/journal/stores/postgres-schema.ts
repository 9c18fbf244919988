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
  UPDATE hustle_format SET version = 2 WHERE version = 1`;

/** The step at index n leads from format n to the next. */
export const MIGRATIONS = [FORMAT_1, FORMAT_2];
