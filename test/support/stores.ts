import { randomUUID } from "node:crypto";
import { memoryStore, sqliteStore } from "hustle-runtime";
import { postgresStore } from "hustle-runtime/postgres";
import pg from "pg";
import { describe, onTestFinished } from "vitest";
import { tempFolder } from "./files.js";

/** A server on which the tests may create databases. Without one, its tests are skipped. */
export const postgresServer = process.env.HUSTLE_TEST_POSTGRES;

export async function sql(url, text, values?) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text, values).finally(() => client.end());
}

export async function freshDatabase(settings = "") {
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await sql(postgresServer, `CREATE DATABASE ${name} ${settings}`);
  onTestFinished(() => sql(postgresServer, `DROP DATABASE ${name} WITH (FORCE)`).then(() => {}));
  return Object.assign(new URL(postgresServer), { pathname: name }).href;
}

export function closedAfterTest(store) {
  onTestFinished(() => store.close());
  return store;
}

/** Each gives a function that connects to the same new storage as often as it is called. */
const kinds = {
  async memory() {
    const store = memoryStore();
    return () => store;
  },
  async sqlite() {
    const path = `${tempFolder()}/sessions.db`;
    return () => closedAfterTest(sqliteStore(path));
  },
  async postgres() {
    const url = await freshDatabase();
    return () => closedAfterTest(postgresStore(url));
  },
};

export function describeEachStore(tests) {
  for (const [kind, newStorage] of Object.entries(kinds)) {
    describe.skipIf(kind === "postgres" && !postgresServer)(kind, () => tests(newStorage));
  }
}
