import { resolve } from "node:path";
import { MessageChannel, Worker } from "node:worker_threads";
import { wrap } from "comlink";
import { z } from "zod";
import * as is from "../../definition/options.js";
import { messageOf, StoreError } from "../../errors.js";
import { ignore, pause } from "../../support/async.js";
import { workerFile, yarnFlags } from "../../support/package-file.js";
import type { Store } from "../store.js";
import { DatabaseStore } from "./database-store.js";
import type { SqliteFileOptions } from "./sqlite-file.js";
import type { SqliteQueries } from "./sqlite-queries.js";
import type { SqliteCall } from "./sqlite-thread.js";

export interface SqliteOptions {
  /** Opens an existing store for reading, and never creates or changes one. */
  readOnly?: boolean;
}

/** Less than the shortest deadline of a store call, so that the caller learns the cause. */
const READER_WAIT_MS = 8000;
const READER_PAUSE_MS = 100;

const sqliteOptions = is.options({
  path: is
    .text(4096)
    .refine((path) => path !== ":memory:", "must be a file; use memoryStore() to keep sessions in memory"),
  readOnly: z.boolean().default(false),
});

/** Journals in one SQLite file, written from a thread of its own that starts on first use. */
export function sqliteStore(path: string, options?: SqliteOptions): Store {
  const file = is.parseOptions(sqliteOptions, { ...options, path });
  file.path = resolve(file.path);
  const script = workerFile("journal/stores/sqlite-thread.js", "store");
  let thread: SqliteThread | undefined;

  const remote =
    <Method extends keyof SqliteQueries>(method: Method) =>
    (...args: Parameters<SqliteQueries[Method]>) => {
      if (!thread?.isAlive) thread = new SqliteThread(script, file);
      return thread.call(method, args) as Promise<ReturnType<SqliteQueries[Method]>>;
    };

  /** Waiting here, and not in the thread, lets other sessions write while a reader is in the way. */
  async function emptyWal(): Promise<void> {
    const giveUpAt = performance.now() + READER_WAIT_MS;
    while (!(await remote("emptyWal")())) {
      if (performance.now() > giveUpAt) {
        const problem = `another reader keeps the text in ${file.path}-wal; delete again once it has finished`;
        throw new StoreError("timeout", `The deletion is done, but ${problem}`);
      }
      await pause(READER_PAUSE_MS);
    }
  }

  /** The WAL holds old copies of what was deleted. The thread answers in order, so deletions can share a wait. */
  let emptying: Promise<void> | undefined;
  async function withoutTrace<T>(deletion: Promise<T>): Promise<T> {
    const result = await deletion;
    await (emptying ??= emptyWal().finally(() => (emptying = undefined)));
    return result;
  }

  const store = new DatabaseStore({
    open: remote("open"),
    commit: remote("commit"),
    read: remote("read"),
    describe: remote("describe"),
    list: remote("list"),
    delete: (id) => withoutTrace(remote("delete")(id)),
    deleteInactive: (since, owner) => withoutTrace(remote("deleteInactive")(since, owner)),
    async close() {
      await emptying?.catch(ignore);
      if (thread?.isAlive) await thread.close();
    },
  });
  return Object.assign(store, { place: { file: file.path } });
}

class SqliteThread {
  isAlive = true;
  readonly #worker: Worker;
  readonly #port;
  readonly #call;
  readonly #exited: Promise<void>;
  /** Comlink leaves calls pending when their thread dies. */
  readonly #pending = new Set<(error: StoreError) => void>();

  constructor(script: string, file: SqliteFileOptions) {
    const { port1, port2 } = new MessageChannel();
    // The host's other flags, such as --input-type, are not meant for this thread.
    this.#worker = new Worker(script, {
      workerData: { port: port2, file },
      transferList: [port2],
      execArgv: yarnFlags(),
    });
    this.#port = port1;
    this.#call = wrap<SqliteCall>(port1);
    port1.unref();
    let cause: unknown = "it exited";
    this.#worker.on("error", (error) => (cause = error));
    this.#exited = new Promise((resolve) => {
      this.#worker.once("exit", () => {
        this.isAlive = false;
        const error = new StoreError("unavailable", `The SQLite thread stopped: ${messageOf(cause)}`, cause);
        for (const reject of this.#pending) reject(error);
        resolve();
      });
    });
  }

  /** The thread keeps the process alive only while a call is pending. */
  call(method: keyof SqliteQueries, args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#pending.size === 0) this.#worker.ref();
      this.#pending.add(reject);
      void this.#call(method, args).then((answer) => {
        this.#pending.delete(reject);
        if (this.#pending.size === 0 && this.isAlive) this.#worker.unref();
        if ("value" in answer) resolve(answer.value);
        else reject(new StoreError(answer.reason, answer.message));
      }, reject);
    });
  }

  /** Terminating the thread could cut a write short, so it is asked to close, and ends by itself. */
  async close(): Promise<void> {
    this.isAlive = false;
    await this.call("close", []).catch(ignore);
    this.#port.close();
    await this.#exited;
  }
}
