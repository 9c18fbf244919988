import { z } from "zod";
import * as is from "../../definition/options.js";
import { isObject } from "../../support/data.js";
import type { Store } from "../store.js";
import { DatabaseStore } from "./database-store.js";
import { PostgresConnection } from "./postgres-connection.js";
import type { PostgresPool } from "./postgres-pool.js";
import { postgresQueries } from "./postgres-queries.js";

export type { PostgresPool };

export interface PostgresOptions {
  /** Opens an existing store for reading, and never creates or changes one. */
  readOnly?: boolean;
}

const postgresOptions = is.options({
  urlOrPool: z.custom<string | PostgresPool>(
    (value) =>
      typeof value === "string"
        ? /^postgres(ql)?:\/\//.test(value)
        : isObject(value) && typeof value.query === "function",
    "must be a postgres:// URL or a pg.Pool",
  ),
  readOnly: z.boolean().default(false),
});

/** Journals in PostgreSQL, so that any process can take over any session. A pool that is passed in is never ended. */
export function postgresStore(urlOrPool: string | PostgresPool, options?: PostgresOptions): Store {
  const { readOnly } = is.parseOptions(postgresOptions, { ...options, urlOrPool });
  return new DatabaseStore(postgresQueries(new PostgresConnection(urlOrPool, readOnly)));
}
