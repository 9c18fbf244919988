import { MessageChannel } from "node:worker_threads";
import { expose, wrap } from "comlink";
import type { Piscina } from "piscina";
import { deferred, ignore } from "../support/async.js";
import { yarnFlags } from "../support/package-file.js";
import type { Dispatch, HostApi, Setup, TaskResult, WorkerApi, WorkerPolicy } from "./protocol.js";
import { Vitals } from "./vitals.js";

export interface ThreadOptions {
  readonly script: string;
  readonly policy: WorkerPolicy;
  readonly heartbeatMs: number;
}

/** One worker thread, as a Piscina pool of one, so that it can be replaced without touching any other. */
export class Thread {
  readonly vitals = new Vitals();
  readonly #options: ThreadOptions;
  readonly #toHost = new MessageChannel();
  readonly #toWorker = new MessageChannel();
  readonly #cancel = wrap<WorkerApi>(this.#toWorker.port1).cancel;
  readonly #ended = deferred<void>();
  readonly #onDeath: () => void;
  #piscina: Piscina | undefined;
  #isStopped = false;

  constructor(options: ThreadOptions, host: HostApi, onDeath: () => void) {
    this.#options = options;
    this.#onDeath = onDeath;
    expose(host, this.#toHost.port1);
    // Piscina quietly restarts a thread that dies while idle. The port closes however the thread ends.
    this.#toHost.port1.once("close", this.#ended.resolve);
    this.#toHost.port1.unref();
    this.#toWorker.port1.unref();
  }

  /** Resolves when the thread has loaded its tools, or rejects with the reason why it could not. */
  async start(): Promise<void> {
    const { Piscina } = await import("piscina");
    if (this.#isStopped) return;
    const { script, policy, heartbeatMs } = this.#options;
    this.#piscina = new Piscina({
      // Piscina looks this up at once. After `connect`, tsx could hand it a second, unconnected copy of the script.
      filename: script,
      name: "perform",
      minThreads: 1,
      maxThreads: 1,
      // Tasks mostly wait for the model, so there is no need to limit them here.
      concurrentTasksPerWorker: Number.MAX_SAFE_INTEGER,
      atomics: "disabled",
      recordTiming: false,
      // Little is alive in a worker at any time, so the default of 48 MB would buy no speed.
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
      // Yarn's loader calls `process.binding`, which the permission model never allows.
      execArgv: ["--no-warnings", ...(process.versions.pnp ? yarnFlags() : readOnlyFlags())],
      env: { ...process.env, TSX_DISABLE_CACHE: "1" },
    }).on("error", ignore);
    const port = this.#toHost.port2;
    const cancelPort = this.#toWorker.port2;
    const setup: Setup = { policy, port, cancelPort, vitals: this.vitals.buffer, heartbeatMs };
    await this.#piscina.run(setup, {
      name: "connect",
      transferList: [port, cancelPort] as never,
    });
    // Any earlier, and the port's closing would overtake the error that explains it.
    void this.#ended.promise.then(this.#onDeath);
  }

  /** Piscina would answer a `signal` by killing the thread, so cancellation goes by message. */
  perform(dispatch: Dispatch): Promise<TaskResult> {
    return this.#piscina!.run(dispatch) as Promise<TaskResult>;
  }

  cancel(ticket: number): void {
    void this.#cancel(ticket);
  }

  /** May never resolve, if a tool has blocked the thread in a system call. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#toHost.port1.close();
    this.#toWorker.port1.close();
    this.#killChildren();
    await this.#piscina?.destroy().catch(ignore);
  }

  #killChildren(): void {
    for (const pid of this.vitals.children) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It has ended already.
      }
    }
  }
}

/** Node's permission model, with every right but writing files. git is a child process, and loader hooks run on a thread. */
function readOnlyFlags(): string[] {
  const isKnown = (flag: string) => process.allowedNodeEnvironmentFlags.has(flag);
  return [
    isKnown("--permission") ? "--permission" : "--experimental-permission",
    "--allow-fs-read=*",
    ...["--allow-child-process", "--allow-worker", "--allow-addons", "--allow-net"].filter(isKnown),
  ];
}
