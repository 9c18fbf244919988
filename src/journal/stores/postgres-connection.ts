import type { Pool } from "pg";
import { codeOf, messageOf, StoreError, type StoreReason } from "../../errors.js";
import { ignore } from "../../support/async.js";
import { transferMs } from "../store.js";
import { backoff } from "./backoff.js";
import { checkFormat } from "./database.js";
import { LOCK_TIMEOUT, send, Silence, type PostgresPool } from "./postgres-pool.js";
import { MIGRATIONS } from "./postgres-schema.js";

/** The first deadline of a statement. It doubles after each silence, since the server may only be slow. */
const SILENCE_MS = 4000;
const CONNECT_MS = 10_000;
/** A migration builds an index over all sessions. */
const MIGRATION_MS = 600_000;

/** Lost connections, shutdowns and start-ups, too many clients, deadlocks and serialization failures. */
const PASSING_CODE =
  /^(08|57P0[123]|53300|40001|40P01|ECONN|EPIPE|ETIMEDOUT|EAI_AGAIN|E(HOST|NET)UNREACH|ENOENT)/;
/** `pg` gives its own errors no code. */
const PASSING_MESSAGE = /Connection terminated|not queryable|timeout/;
const UNDEFINED_TABLE = "42P01";
const READ_ONLY = "25006";
const NOT_PERMITTED = "42501";
const DISK_FULL = "53100";
const REASONS = new Map<string | undefined, StoreReason>([
  [DISK_FULL, "disk_full"],
  [READ_ONLY, "read_only"],
]);

/** A read-only store may meet an older format, and word its statement for that. */
type Statement = string | ((format: number) => string);

/** Connects and migrates on first use, and repeats a statement that failed for a passing reason. */
export class PostgresConnection {
  readonly #source: string | PostgresPool;
  readonly #readOnly: boolean;
  #ownPool: Pool | undefined;
  #ready: Promise<{ pool: PostgresPool; format: number }> | undefined;
  #hasConnected = false;
  #hasWritten = false;

  constructor(source: string | PostgresPool, readOnly: boolean) {
    this.#source = source;
    this.#readOnly = readOnly;
  }

  /** Only for statements that are harmless to repeat. `bytes` is how much it sends or fetches. */
  async query<Row>(statement: Statement, values: unknown[], bytes = 0): Promise<Row[]> {
    let silenceMs = SILENCE_MS;
    const wait = backoff();
    for (;;) {
      try {
        const { pool, format } = await (this.#ready ??= this.#connect());
        const text = typeof statement === "string" ? statement : statement(format);
        return (await send(pool, text, values, silenceMs + transferMs(bytes))) as Row[];
      } catch (error) {
        if (!this.#isPassing(error) || !(await wait())) throw explain(error);
        if (error instanceof Silence) silenceMs *= 2;
      }
    }
  }

  async write<Row>(text: string, values: unknown[], bytes?: number): Promise<Row[]> {
    if (this.#readOnly) throw new StoreError("read_only", "The store was opened with readOnly");
    const rows = await this.query<Row>(text, values, bytes);
    this.#hasWritten = true;
    return rows;
  }

  async close(): Promise<void> {
    const pool = this.#ownPool;
    this.#ownPool = this.#ready = undefined;
    await pool?.end();
  }

  #isPassing(error: unknown): boolean {
    // A host's pool may hold connections that went silent before this store first used it.
    if (error instanceof Silence) return this.#hasConnected || !this.#ownPool;
    // A server that has never answered is more likely a wrong address than a restart.
    if (!this.#hasConnected) return false;
    const code = codeOf(error);
    // Likewise, one that has never taken a write is more likely a replica than a failover.
    if (code === READ_ONLY) return this.#hasWritten;
    if (code === undefined) return PASSING_MESSAGE.test(messageOf(error));
    return code === LOCK_TIMEOUT || PASSING_CODE.test(code);
  }

  async #connect() {
    try {
      const pool = await this.#pool();
      // Looking first lets a role with no right to change tables use a schema that is up to date.
      let format = await formatOf(pool);
      this.#hasConnected = true;
      if (this.#readOnly && format === 0) {
        throw new StoreError("unsupported_format", "This database holds no hustle-runtime store");
      }
      if (!this.#readOnly && format < MIGRATIONS.length) format = await migrate(pool, format);
      return { pool, format };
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
      connectionTimeoutMillis: CONNECT_MS,
    }).on("error", ignore));
  }
}

/** 0 for a database with no store. */
async function formatOf(pool: PostgresPool): Promise<number> {
  try {
    const [row] = await send(pool, "SELECT max(version) AS version FROM hustle_format", [], CONNECT_MS);
    return checkFormat((row as { version: number | null }).version ?? 0, "The PostgreSQL store");
  } catch (error) {
    if (codeOf(error) === UNDEFINED_TABLE) return 0;
    throw error;
  }
}

async function migrate(pool: PostgresPool, format: number): Promise<number> {
  try {
    for (const step of MIGRATIONS.slice(format)) await send(pool, step, [], MIGRATION_MS);
  } catch (error) {
    if (codeOf(error) !== NOT_PERMITTED) throw error;
    const advice =
      "This role may not create or migrate the store's tables; open the store once as one that may";
    throw new StoreError("unavailable", `${advice} (${messageOf(error)})`, error);
  }
  return formatOf(pool);
}

function explain(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  const code = codeOf(error);
  if (code === "ERR_MODULE_NOT_FOUND") {
    return new StoreError("unavailable", "PostgreSQL needs the pg package: npm install pg");
  }
  const reason = REASONS.get(code) ?? "unavailable";
  return new StoreError(reason, `Cannot use PostgreSQL: ${messageOf(error)}`, error);
}
