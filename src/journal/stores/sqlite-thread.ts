/** The entry point of the SQLite thread. */
import { workerData, type MessagePort } from "node:worker_threads";
import { expose } from "comlink";
import { codeOf, messageOf, StoreError, type StoreReason } from "../../errors.js";
import { openSqliteFile, watchForRemoval, type SqliteFileOptions } from "./sqlite-file.js";
import { sqliteQueries, type SqliteQueries } from "./sqlite-queries.js";

/** Errors lose their fields on the way to the host, so they travel as values. */
export type SqliteCall = (
  method: keyof SqliteQueries,
  args: unknown[],
) => { value: unknown } | { reason: StoreReason; message: string };

const EXPLANATIONS: [code: RegExp, reason: StoreReason, explanation: string][] = [
  [/^(SQLITE_FULL|ENOSPC|EDQUOT|SQLITE_IOERR_SHMSIZE)/, "disk_full", "the disk is full"],
  [/^SQLITE_IOERR_WRITE/, "disk_full", "the disk refused a write; it may be full or over a quota"],
  [/^(SQLITE_READONLY|SQLITE_PERM|EROFS|EACCES|EPERM)/, "read_only", "the file or its folder is read-only"],
  [/^SQLITE_NOTADB/, "unsupported_format", "it is not a SQLite database"],
  [/^SQLITE_CORRUPT/, "corrupt", "the file is damaged"],
  [
    /^SQLITE_CANTOPEN/,
    "unavailable",
    "the file is missing, is not open to this user, or is in a read-only folder",
  ],
  [/^ENOENT/, "unavailable", "its folder does not exist"],
];

const { port, file } = workerData as { port: MessagePort; file: SqliteFileOptions };
let opened: { queries: SqliteQueries; requireInPlace(): void } | undefined;

function open() {
  const queries = sqliteQueries(openSqliteFile(file));
  return { queries, requireInPlace: watchForRemoval(file) };
}

const call: SqliteCall = (method, args) => {
  try {
    if (method === "close") return { value: opened?.queries.close() };
    // A file that could not be opened is tried again by the next call.
    opened ??= open();
    // Before, so as not to write beside a file that has replaced ours; after, so as not to acknowledge a loss.
    opened.requireInPlace();
    const value = (opened.queries[method] as (...args: unknown[]) => unknown)(...args);
    opened.requireInPlace();
    return { value };
  } catch (error) {
    return explain(error);
  }
};

function explain(error: unknown): { reason: StoreReason; message: string } {
  if (error instanceof StoreError) return { reason: error.reason, message: error.message };
  const code = codeOf(error) ?? "";
  for (const [codes, reason, explanation] of EXPLANATIONS) {
    if (codes.test(code)) return { reason, message: `Cannot use ${file.path}: ${explanation} (${code})` };
  }
  return { reason: "unavailable", message: `Cannot use ${file.path}: ${messageOf(error)}` };
}

expose(call, port);
