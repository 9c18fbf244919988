import { codeOf } from "../../errors.js";
import { ignore, within } from "../../support/async.js";

/** The part of `pg.Pool` that the store needs. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

interface PooledClient extends PostgresPool {
  on(event: "error", listener: () => void): unknown;
  off(event: "error", listener: () => void): unknown;
  release(destroy?: boolean): void;
}

interface LendingPool extends PostgresPool {
  readonly totalCount: number;
  connect(): Promise<PooledClient>;
}

export const LOCK_TIMEOUT = "55P03";

/** A peer that vanishes sends no reset, so only a deadline can tell. */
export class Silence extends Error {
  constructor(ms: number) {
    super(`no answer within ${ms} ms`);
  }
}

/** Runs one statement, whatever timeouts the pool has or lacks, and takes a silent connection out of it. */
export async function send(
  pool: PostgresPool,
  text: string,
  values: unknown[],
  ms: number,
): Promise<unknown[]> {
  const inTime = <T>(work: Promise<T>) => within(ms, work, () => new Silence(ms));
  if (!lendsClients(pool)) return (await inTime(pool.query(text, values))).rows;

  const lent = pool.connect();
  const client = await inTime(lent).catch((error: unknown) => {
    lent.then((late) => late.release(), ignore);
    throw error;
  });
  // The query rejects as well, but an error event with no listener would crash the host.
  client.on("error", ignore);
  let isSuspect = false;
  try {
    return (await inTime(client.query(text, values))).rows;
  } catch (error) {
    // After a failover, only a new connection reaches the new primary.
    isSuspect = codeOf(error) !== LOCK_TIMEOUT;
    throw error;
  } finally {
    client.release(isSuspect);
    client.off("error", ignore);
  }
}

/** A wrapper around a pool may offer `query` alone. */
function lendsClients(pool: PostgresPool): pool is LendingPool {
  return "totalCount" in pool;
}
