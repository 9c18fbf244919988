/** Opens a SQLite file as a store. A file that is not one of ours is refused before anything is written to it. */
import { closeSync, openSync, statSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { codeOf, StoreError } from "../../errors.js";
import { checkFormat, FORMAT_VERSION } from "./database.js";

export interface SqliteFileOptions {
  readonly path: string;
  readonly readOnly: boolean;
}

/** "HSTL" */
const APPLICATION_ID = 0x4853544c;
const BUSY_TIMEOUT_MS = 20_000;
const BUSY_PAUSE_MS = 10;

const SCHEMA = `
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
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};`;

export function openSqliteFile({ path, readOnly }: SqliteFileOptions): Sqlite.Database {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new StoreError("unavailable", `Cannot use ${path}: it is a folder`);
  }
  if (!readOnly) createPrivately(path);
  const db = new Sqlite(path, { readonly: readOnly, fileMustExist: true, timeout: BUSY_TIMEOUT_MS });
  try {
    const blank = db.transaction(() => isBlank(db, path))();
    if (readOnly && blank) throw notAStore(path);
    if (readOnly) return db;
    enableWal(db);
    db.pragma("synchronous = FULL");
    // Deleting a session must not leave its text in the file's free pages.
    db.pragma("secure_delete = ON");
    // Another process may be creating the schema, so the question is asked again under the write lock.
    if (blank) db.transaction(() => isBlank(db, path) && db.exec(SCHEMA)).immediate();
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** SQLite gives its side files the mode of this one. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

/** True of an empty database, false of a store that this release can read; anything else throws. */
function isBlank(db: Sqlite.Database, path: string): boolean {
  if (db.pragma("application_id", { simple: true }) === APPLICATION_ID) {
    checkFormat(db.pragma("user_version", { simple: true }) as number, path);
    return false;
  }
  if (db.prepare("SELECT 1 FROM sqlite_schema").get()) throw notAStore(path);
  return true;
}

function notAStore(path: string): StoreError {
  return new StoreError(
    "unsupported_format",
    `${path} is not a hustle-runtime store; give the store a file of its own`,
  );
}

/** SQLite does not apply the busy timeout to this switch, which several new processes may attempt at once. */
function enableWal(db: Sqlite.Database): void {
  for (let waited = 0; ; waited += BUSY_PAUSE_MS) {
    try {
      db.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (codeOf(error) !== "SQLITE_BUSY" || waited >= BUSY_TIMEOUT_MS) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, BUSY_PAUSE_MS);
    }
  }
}
