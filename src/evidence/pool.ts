import { AsyncResource } from "node:async_hooks";
import { clearTimeout, setTimeout } from "node:timers";
import type { EvidenceBindings, Need } from "../definition/evidence-tool.js";
import type { HustleSpec } from "../definition/hustle.js";
import { EvidenceError } from "../errors.js";
import { workerFile } from "../support/package-file.js";
import type { Errand, Questions, Task, WorkerPolicy } from "./protocol.js";
import { CHECKS_PER_TIMEOUT, SupervisedWorker, type Loss, type Supervision } from "./supervised-worker.js";
import { Ticket, type Job } from "./ticket.js";

/** A further worker is started once every worker holds this many tasks. */
const TASKS_BEFORE_GROWING = 8;
/** After a burst of this many starts, workers start one interval apart. */
const START_BURST = 8;
const START_INTERVAL_MS = 250;

export interface AccessRequest {
  readonly sessionId: string;
  readonly loopId: string;
  readonly toolName: string;
  /** Paths are absolute and real, and have passed containment and the secret policy. */
  readonly needs: readonly Need[];
}

export interface EvidenceOptions {
  /** The most threads in regular service. */
  workers: number;
  allowedKinds: readonly string[];
  /** More secret files, in .gitignore syntax. */
  secrets: readonly string[];
  /** Asked on the host before each tool call, and about each file that the call reaches. Only `true` grants. */
  access?: (request: AccessRequest) => boolean | PromiseLike<boolean>;
}

/**
 * A rig's evidence workers. When one is lost, its bystanders resume on a regular worker, and its suspects
 * on trial workers: the likeliest alone, the rest in two halves, until the culprit has a thread to itself.
 */
export class EvidencePool {
  readonly #access: EvidenceOptions["access"];
  readonly #maxWorkers: number;
  readonly #supervision: Supervision;
  readonly #regular = new Set<SupervisedWorker>();
  readonly #onTrial = new Set<SupervisedWorker>();
  readonly #toStart = new Set<SupervisedWorker>();
  #startsLeft = START_BURST;
  #refill: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(specs: readonly HustleSpec[], options: EvidenceOptions, drainTimeoutMs: number) {
    this.#access = options.access;
    this.#maxWorkers = options.workers;
    // Otherwise the rig may never need a worker, and may be bundled whole.
    if (specs.some((spec) => spec.evidence)) workerScript();
    const checkMs = Math.ceil(drainTimeoutMs / CHECKS_PER_TIMEOUT);
    this.#supervision = {
      get script() {
        return workerScript();
      },
      policy: policyOf(specs, options),
      checkMs,
      heartbeatMs: Math.ceil(checkMs / 2),
      onIdle: (worker) => this.#retireIfSpare(worker),
      onLost: (worker, loss) => this.#recover(worker, loss),
    };
  }

  /** Asks in the async context of this call. A worker's port has that of whoever happened to start it. */
  accessFor({ sessionId, loopId }: EvidenceBindings): Job["access"] {
    const access = this.#access;
    if (!access) return undefined;
    const isGranted = async (request: AccessRequest) => ((await access(request)) as unknown) === true;
    return AsyncResource.bind((toolName: string, questions: Questions) =>
      Promise.all(
        questions.map((needs) => isGranted({ sessionId, loopId, toolName, needs }).catch(() => false)),
      ),
    );
  }

  submit(job: Job): Ticket {
    const ticket = new Ticket(job);
    if (this.#isClosed) ticket.settle({ failure: "canceled" });
    else this.#leastLoaded().take(ticket);
    return ticket;
  }

  /**
   * Runs an errand on a worker, and resolves to what its function returns. If the worker is lost, the
   * function is called again on another, so it must only read.
   */
  async run<Result>(errand: Errand, signal?: AbortSignal): Promise<Result> {
    if (signal?.aborted) throw new EvidenceError("canceled");
    const task: Task = { kind: "errand", ...errand };
    const ticket = this.submit({ task: () => task, access: this.accessFor(errand.bindings) });
    const cancel = () => ticket.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      return (await ticket.done) as Result;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#refill);
    const workers = [...this.#regular, ...this.#onTrial];
    for (const worker of workers) this.#forget(worker);
    const stops = workers.map((worker) => worker.stop());
    for (const ticket of stops.flatMap(({ tickets }) => tickets)) ticket.settle({ failure: "canceled" });
    await Promise.all(stops.map(({ stopped }) => stopped));
  }

  #leastLoaded(): SupervisedWorker {
    let least: SupervisedWorker | undefined;
    for (const worker of this.#regular) if (!least || worker.load < least.load) least = worker;
    const mayGrow = this.#regular.size < this.#maxWorkers;
    return !least || (mayGrow && least.load >= TASKS_BEFORE_GROWING) ? this.#hire(this.#regular) : least;
  }

  #hire(team: Set<SupervisedWorker>): SupervisedWorker {
    const worker = new SupervisedWorker(this.#supervision);
    team.add(worker);
    this.#toStart.add(worker);
    this.#startDueWorkers();
    return worker;
  }

  #startDueWorkers(): void {
    // Regular workers go first, so that a flood of bad calls does not keep good ones waiting.
    const queue = [...this.#regular, ...this.#onTrial].filter((worker) => this.#toStart.has(worker));
    for (const worker of queue.slice(0, this.#startsLeft)) {
      this.#toStart.delete(worker);
      this.#startsLeft--;
      worker.start();
    }
    if (this.#startsLeft === START_BURST) return;
    this.#refill ??= setTimeout(() => {
      this.#refill = undefined;
      this.#startsLeft++;
      this.#startDueWorkers();
    }, START_INTERVAL_MS).unref();
  }

  #retireIfSpare(worker: SupervisedWorker): void {
    if (!this.#onTrial.has(worker)) return;
    this.#forget(worker);
    worker.stop();
  }

  #forget(worker: SupervisedWorker): void {
    for (const group of [this.#regular, this.#onTrial, this.#toStart]) group.delete(worker);
  }

  #recover(lost: SupervisedWorker, { culprits, suspects, bystanders }: Loss): void {
    this.#forget(lost);
    for (const ticket of culprits) ticket.settle({ failure: "worker_lost" });
    for (const ticket of bystanders) this.#leastLoaded().take(ticket);
    const middle = Math.ceil((suspects.length + 1) / 2);
    for (const group of [suspects.slice(0, 1), suspects.slice(1, middle), suspects.slice(middle)]) {
      if (group.length === 0) continue;
      const worker = this.#hire(this.#onTrial);
      for (const ticket of group) worker.take(ticket);
    }
  }
}

function workerScript(): string {
  return workerFile("evidence/worker/main.js", "hustles");
}

function policyOf(
  specs: readonly HustleSpec[],
  { allowedKinds, secrets, access }: EvidenceOptions,
): WorkerPolicy {
  const catalogs = specs.flatMap(({ name: hustle, evidence }) => {
    if (!evidence) return [];
    const tools = evidence.tools.map(({ module, name, fingerprint }) => ({ module, name, fingerprint }));
    return [{ hustle, tools }];
  });
  const modules = catalogs.flatMap(({ tools }) => tools.map(({ module }) => new URL(module).pathname));
  const hasTypeScript = modules.some((path) => /\.[cm]?tsx?$/.test(path));
  return { catalogs, allowedKinds, secrets, asksAccess: access !== undefined, hasTypeScript };
}
