import type { Pool } from "pg";
import { codeOf, messageOf, StoreError } from "../../errors.js";
import { ignore, pause } from "../../support/async.js";
import { checkFormat, FORMAT_VERSION } from "./database.js";

/** The part of `pg.Pool` that the store uses. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

const RETRY_FOR_MS = 30_000;
const FIRST_RETRY_MS = 20;
const LONGEST_RETRY_MS = 500;
/** A peer that vanishes sends no reset, so a silent connection is given up and the statement is repeated. */
const SILENCE_MS = 10_000;

/** Lost connections, shutdowns and start-ups, too many clients, deadlocks and serialization failures. */
const PASSING_CODE =
  /^(08|57P0[123]|53300|40001|40P01|ECONN|EPIPE|ETIMEDOUT|EAI_AGAIN|E(HOST|NET)UNREACH|ENOENT)/;
/** `pg` gives its own errors no code. */
const PASSING_MESSAGE = /Connection terminated|not queryable|timeout/;
const UNDEFINED_TABLE = "42P01";

/** One query of several statements is one transaction, so the lock holds until all of them are done. */
const SCHEMA = `
  SELECT pg_advisory_xact_lock(hashtext('hustle-runtime schema'));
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
  INSERT INTO hustle_format VALUES (${FORMAT_VERSION}) ON CONFLICT DO NOTHING`;

/** Connects and checks the schema on first use, and repeats a statement whose connection was lost. */
export class PostgresConnection {
  readonly #source: string | PostgresPool;
  readonly #readOnly: boolean;
  #ownPool: Pool | undefined;
  #ready: Promise<PostgresPool> | undefined;
  #hasConnected = false;

  constructor(source: string | PostgresPool, readOnly: boolean) {
    this.#source = source;
    this.#readOnly = readOnly;
  }

  /** Only for statements that are harmless to repeat. */
  async query<Row>(text: string, values: unknown[]): Promise<Row[]> {
    const giveUpAt = Date.now() + RETRY_FOR_MS;
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LONGEST_RETRY_MS)) {
      try {
        const pool = await (this.#ready ??= this.#connect());
        return (await pool.query(text, values)).rows as Row[];
      } catch (error) {
        // A server that has never answered is more likely a wrong address than a restart.
        if (!this.#hasConnected || !isPassing(error) || Date.now() + delay > giveUpAt) throw explain(error);
        await pause(delay);
      }
    }
  }

  async write<Row>(text: string, values: unknown[]): Promise<Row[]> {
    if (this.#readOnly) throw new StoreError("read_only", "The store was opened with readOnly");
    return this.query(text, values);
  }

  async close(): Promise<void> {
    const pool = this.#ownPool;
    this.#ownPool = this.#ready = undefined;
    await pool?.end();
  }

  async #connect(): Promise<PostgresPool> {
    try {
      const pool = await this.#pool();
      // Looking first lets a role with no right to create tables use a schema that exists.
      let version = await formatVersion(pool);
      if (version === undefined) {
        if (this.#readOnly) {
          throw new StoreError("unsupported_format", "This database holds no hustle-runtime store");
        }
        await pool.query(SCHEMA);
        version = await formatVersion(pool);
      }
      checkFormat(version ?? 0, "The PostgreSQL store");
      this.#hasConnected = true;
      return pool;
    } catch (error) {
      this.#ready = undefined;
      throw error;
    }
  }

  async #pool(): Promise<PostgresPool> {
    if (typeof this.#source !== "string") return this.#source;
    const { default: pg } = await import("pg");
    // Without a listener, the loss of an idle connection would crash the host.
    return (this.#ownPool ??= new pg.Pool({
      connectionString: this.#source,
      allowExitOnIdle: true,
      connectionTimeoutMillis: SILENCE_MS,
      query_timeout: SILENCE_MS,
    }).on("error", ignore));
  }
}

async function formatVersion(pool: PostgresPool): Promise<number | undefined> {
  try {
    const { rows } = await pool.query("SELECT max(version) AS version FROM hustle_format");
    return (rows[0] as { version: number | null }).version ?? 0;
  } catch (error) {
    if (codeOf(error) === UNDEFINED_TABLE) return undefined;
    throw error;
  }
}

function isPassing(error: unknown): boolean {
  const code = codeOf(error);
  return code === undefined ? PASSING_MESSAGE.test(messageOf(error)) : PASSING_CODE.test(code);
}

function explain(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  const code = codeOf(error);
  if (code === "ERR_MODULE_NOT_FOUND") {
    return new StoreError("unavailable", "PostgreSQL needs the pg package: npm install pg");
  }
  const reason = code === "53100" ? "disk_full" : code === "25006" ? "read_only" : "unavailable";
  return new StoreError(reason, `Cannot use PostgreSQL: ${messageOf(error)}`, error);
}
