import type { Need } from "../definition/evidence-tool.js";
import { EvidenceError } from "../errors.js";
import { deferred } from "../support/async.js";
import type { Call, RoundReport, Task, TaskResult } from "./protocol.js";

/** Work for a worker. It keeps its state on the host, so that another worker can take it over. */
export interface Job {
  /** What a worker must do to carry on from here; nothing if the job no longer needs one. */
  task(): Task | undefined | Promise<Task | undefined>;
  next?(report: RoundReport): Promise<readonly Call[] | undefined>;
  access?(toolName: string, needs: readonly Need[]): Promise<boolean>;
}

let lastId = 0;

/** A job's place in the pool, from when it is handed in until it ends on whichever worker. */
export class Ticket {
  readonly id = ++lastId;
  readonly job: Job;
  isCanceled = false;
  /** Set by the worker that holds the ticket. */
  onCancel: (() => void) | undefined;
  readonly #done = deferred<boolean | undefined>();
  #stopWaiting: ((nothing: undefined) => void) | undefined;

  constructor(job: Job) {
    this.job = job;
  }

  /** Rejects with an `EvidenceError`. A recheck resolves to whether nothing has changed. */
  get done(): Promise<boolean | undefined> {
    return this.#done.promise;
  }

  cancel(): void {
    this.isCanceled = true;
    this.#stopWaiting?.(undefined);
    this.onCancel?.();
  }

  settle(result: TaskResult): void {
    this.onCancel = undefined;
    if (this.isCanceled) this.#done.reject(new EvidenceError("canceled"));
    else if ("failure" in result) this.#done.reject(new EvidenceError(result.failure, result.loadProblem));
    else this.#done.resolve(result.unchanged);
  }

  /** A model or a callback that ignores cancellation must not keep a loop waiting in its worker. */
  unlessCanceled<T>(ask: (job: Job) => Promise<T> | undefined): Promise<T | undefined> {
    return new Promise((resolve) => {
      this.#stopWaiting = resolve;
      const answer = this.isCanceled ? undefined : ask(this.job);
      if (answer) answer.then(resolve, () => resolve(undefined));
      else resolve(undefined);
    });
  }
}
