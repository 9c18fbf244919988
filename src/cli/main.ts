#!/usr/bin/env node
/** The `hustle` command. It opens stores read-only. */
import { parseArgs } from "node:util";
import { codeOf, messageOf } from "../errors.js";
import { boundedStore } from "../journal/bounded-store.js";
import type { Store } from "../journal/store.js";
import { postgresStore } from "../journal/stores/postgres.js";
import { sqliteStore } from "../journal/stores/sqlite.js";
import { auditReport, sessionsReport } from "./reports.js";
import { asJson, auditTables, harmless, sessionsTable } from "./text.js";

const STORE_TIMEOUT_MS = 60_000;

const HELP = `Usage:
  hustle sessions STORE            List the sessions
  hustle audit STORE [SESSION]     Show the runs, and totals by hustle and model

STORE is the path of a SQLite file, or a postgres:// URL. It is only read.

Options:
  --owner OWNER   Only this owner's sessions
  --json          Print JSON instead of tables
  -h, --help      Show this text

Exit codes: 0 done, 1 the store or the session could not be read, 2 wrong usage.`;

class UsageError extends Error {}

async function main(): Promise<string> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { owner: { type: "string" }, json: { type: "boolean" }, help: { type: "boolean", short: "h" } },
  });
  if (values.help) return HELP;
  const [command, location, sessionId, ...extra] = positionals;
  if (command !== "sessions" && command !== "audit") {
    throw new UsageError('The command must be "sessions" or "audit"');
  }
  if (!location) throw new UsageError("STORE is missing");
  if (extra.length > 0 || (sessionId !== undefined && command === "sessions")) {
    throw new UsageError("There are too many arguments");
  }
  if (sessionId !== undefined && values.owner !== undefined) {
    throw new UsageError("Give SESSION or --owner, not both");
  }

  const store = boundedStore(open(location), STORE_TIMEOUT_MS);
  try {
    if (command === "sessions") {
      return (values.json ? asJson : sessionsTable)(await sessionsReport(store, values.owner));
    }
    return (values.json ? asJson : auditTables)(await auditReport(store, sessionId, values.owner));
  } finally {
    await store.close();
  }
}

function open(location: string): Store {
  // Anything that looks like a URL may hold a password, and must not be echoed as a file name.
  const openStore = location.includes("://") ? postgresStore : sqliteStore;
  return openStore(location, { readOnly: true });
}

try {
  console.log(await main());
} catch (error) {
  const isUsage = error instanceof UsageError || codeOf(error)?.startsWith("ERR_PARSE_ARGS");
  console.error(`hustle: ${harmless(messageOf(error))}${isUsage ? "\nTry hustle --help" : ""}`);
  process.exitCode = isUsage ? 2 : 1;
}
