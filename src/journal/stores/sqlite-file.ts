/** Opens a SQLite file as a store. A file that is not one of ours is refused before anything is written to it. */
import { closeSync, openSync, realpathSync, statSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { codeOf, StoreError } from "../../errors.js";
import { checkFormat, FORMAT_VERSION } from "./database.js";
import { APPLICATION_ID, migrate } from "./sqlite-schema.js";

export interface SqliteFileOptions {
  readonly path: string;
  readonly readOnly: boolean;
}

export const BUSY_TIMEOUT_MS = 20_000;
const BUSY_PAUSE_MS = 10;
/** Twice the size at which SQLite checkpoints. A WAL that a long reader made larger is cut back to this. */
const WAL_BYTES = 8 << 20;

export function openSqliteFile({ path, readOnly }: SqliteFileOptions): Sqlite.Database {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new StoreError("unavailable", `Cannot use ${path}: it is a folder`);
  }
  if (!readOnly) createPrivately(path);
  const db = new Sqlite(path, { readonly: readOnly, fileMustExist: true, timeout: BUSY_TIMEOUT_MS });
  try {
    const format = db.transaction(() => formatOf(db))();
    if (readOnly && format === 0) throw notAStore(path);
    if (readOnly) return db;
    // On macOS a plain fsync leaves the data in the drive's cache.
    db.pragma("fullfsync = ON");
    enableWal(db);
    db.pragma("synchronous = FULL");
    db.pragma(`journal_size_limit = ${WAL_BYTES}`);
    // Deleting a session must not leave its text in the file's free pages.
    db.pragma("secure_delete = ON");
    // Another process may be doing the same, so the format is read again under the write lock.
    if (format < FORMAT_VERSION) db.transaction(() => migrate(db, formatOf(db))).immediate();
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** SQLite goes on writing to files that have been deleted. Returns a function that throws once they are. */
export function watchForRemoval({ path, readOnly }: SqliteFileOptions): () => void {
  const real = realpathSync(path);
  const files = readOnly ? [real] : [real, `${real}-wal`];
  const inodeOf = (file: string) => statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;
  const inodes = files.map(inodeOf);
  return () => {
    const gone = files.find((file, at) => inodeOf(file) !== inodes[at]);
    if (gone) throw new StoreError("unavailable", `${gone} was deleted, moved or replaced while it was open`);
  };
}

/** SQLite gives its side files the mode of this one. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

/** 0 for an empty database. Anything but a store that this release can read throws. */
export function formatOf(db: Sqlite.Database): number {
  if (db.pragma("application_id", { simple: true }) === APPLICATION_ID) {
    return checkFormat(db.pragma("user_version", { simple: true }) as number, db.name);
  }
  if (db.prepare("SELECT 1 FROM sqlite_schema").get()) throw notAStore(db.name);
  return 0;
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
