/** The tables, as the steps that lead to them. A new file starts at format 0. */
import type Sqlite from "better-sqlite3";
import { FORMAT_VERSION, UPGRADE_NOTICE } from "./database.js";

/** "HSTL" */
export const APPLICATION_ID = 0x4853544c;

const FORMAT_1 = `
  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    owner TEXT,
    created_at TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    length INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX sessions_by_owner ON sessions (owner, id);
  CREATE TABLE records (
    session INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session, seq)
  ) STRICT;
  CREATE TABLE last_epoch (value INTEGER NOT NULL) STRICT;
  INSERT INTO last_epoch VALUES (0);
  PRAGMA application_id = ${APPLICATION_ID};`;

/** Format 1 does not say when a session was last used, so each counts as used now. */
const format2 = (now: string) => `
  ALTER TABLE sessions ADD COLUMN updated_at TEXT NOT NULL DEFAULT '${now}';
  ALTER TABLE sessions ADD COLUMN opens INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX sessions_by_use ON sessions (updated_at);`;

/**
 * A process of 0.1.0 may have the file open. It sets neither new column, so a session with no `opens` is still its
 * own, and is stamped here. Any other it may not take over.
 */
const FOR_OLD_WRITERS = `
  CREATE TRIGGER stamp_old_writer AFTER UPDATE OF epoch, length ON sessions
  WHEN NEW.opens = 0 AND (NEW.length > OLD.length OR OLD.epoch = 0) BEGIN
    UPDATE sessions SET updated_at = max(updated_at, strftime('%Y-%m-%dT%H:%M:%fZ')) WHERE key = NEW.key;
  END;
  CREATE TRIGGER refuse_old_writer BEFORE UPDATE OF epoch ON sessions
  WHEN OLD.opens > 0 AND NEW.opens = OLD.opens BEGIN
    SELECT RAISE(ABORT, '${UPGRADE_NOTICE}');
  END;`;

/** Call it inside a transaction, so that an interruption leaves the old format. No record is touched. */
export function migrate(db: Sqlite.Database, format: number): void {
  if (format < 1) db.exec(FORMAT_1);
  if (format < 2) db.exec(format2(new Date().toISOString()));
  if (format === 1) db.exec(FOR_OLD_WRITERS);
  db.pragma(`user_version = ${FORMAT_VERSION}`);
}
