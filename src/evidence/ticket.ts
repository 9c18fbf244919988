import { EvidenceError } from "../errors.js";
import { deferred } from "../support/async.js";
import type { ToolCall, Progress, Questions, RoundReport, Task, TaskResult } from "./protocol.js";

/** Work for a worker. It keeps its state on the host, so that another worker can take it over. */
export interface Job {
  /** What a worker must do to carry on from here; nothing if the job no longer needs one. */
  task(): Task | undefined | Promise<Task | undefined>;
  next?(report: RoundReport): Promise<readonly ToolCall[] | undefined>;
  progress?(progress: Progress): void;
  readonly access?: (toolName: string, questions: Questions) => Promise<boolean[]>;
}

let lastId = 0;

/** A job's place in the pool, from when it is handed in until it ends on whichever worker. */
export class Ticket {
  readonly id = ++lastId;
  readonly job: Job;
  isCanceled = false;
  /** Set by the worker that holds the ticket. */
  onCancel: (() => void) | undefined;
  readonly #done = deferred<unknown>();
  readonly #waiting = new Set<(nothing: undefined) => void>();

  constructor(job: Job) {
    this.job = job;
  }

  /** Rejects with an `EvidenceError`. */
  get done(): Promise<unknown> {
    return this.#done.promise;
  }

  cancel(): void {
    this.isCanceled = true;
    for (const stopWaiting of this.#waiting) stopWaiting(undefined);
    this.onCancel?.();
  }

  settle(result: TaskResult): void {
    this.onCancel = undefined;
    if (this.isCanceled) this.#done.reject(new EvidenceError("canceled"));
    else if ("failure" in result) this.#done.reject(new EvidenceError(result.failure, result.message));
    else this.#done.resolve(result.value);
  }

  /** A model or a callback that ignores cancellation must not keep a task waiting in its worker. */
  async unlessCanceled<T>(ask: (job: Job) => Promise<T> | undefined): Promise<T | undefined> {
    if (this.isCanceled) return undefined;
    const { promise, resolve } = deferred<T | undefined>();
    this.#waiting.add(resolve);
    Promise.resolve(ask(this.job)).then(resolve, () => resolve(undefined));
    return promise.finally(() => this.#waiting.delete(resolve));
  }
}
