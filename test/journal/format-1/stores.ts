import { readFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { sqliteStore } from "hustle-runtime";
import { postgresStore } from "hustle-runtime/postgres";
import { describe } from "vitest";
import { tempFolder } from "../../support/files.js";
import { closedAfterTest, freshDatabase, postgresServer, sql } from "../../support/stores.js";

export const fixture = (name) => readFileSync(new URL(name, import.meta.url), "utf8");

/** Each loads its fixture into a new database. `run` takes SQL with the tables' SQLite names. */
const kinds = {
  async sqlite() {
    const location = `${tempFolder()}/sessions.db`;
    new Sqlite(location).exec(fixture("sqlite.sql")).exec("PRAGMA journal_mode = WAL").close();
    async function run(text) {
      const db = new Sqlite(location);
      try {
        const statement = db.prepare(text);
        return statement.reader ? statement.all() : statement.run();
      } finally {
        db.close();
      }
    }
    return {
      location,
      run,
      connect: (options?) => closedAfterTest(sqliteStore(location, options)),
      version: async () => (await run("PRAGMA user_version"))[0].user_version,
    };
  },
  async postgres() {
    const location = await freshDatabase();
    await sql(location, fixture("postgres.sql"));
    const run = async (text) =>
      (await sql(location, text.replace(/\b(sessions|records)\b/g, "hustle_$1"))).rows;
    return {
      location,
      run,
      connect: (options?) => closedAfterTest(postgresStore(location, options)),
      version: async () => (await run("SELECT max(version) FROM hustle_format"))[0].max,
    };
  },
};

export function describeEachOldStore(tests) {
  for (const [kind, load] of Object.entries(kinds)) {
    describe.skipIf(kind === "postgres" && !postgresServer)(`${kind} of format 1`, () => tests(load, kind));
  }
}
