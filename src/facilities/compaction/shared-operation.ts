import { aborted } from "../../errors.js";

/** One operation with any number of callers. It is canceled only when the last of them has given up. */
export class SharedOperation<Result> {
  readonly result: Promise<Result>;
  /** Absent if the first caller has no signal, and so can never give up. */
  readonly #controller: AbortController | undefined;
  #callers = 0;

  constructor(start: (signal: AbortSignal | undefined) => Promise<Result>, isCancelable: boolean) {
    this.#controller = isCancelable ? new AbortController() : undefined;
    this.result = start(this.#controller?.signal);
  }

  get isCanceled(): boolean {
    return this.#controller?.signal.aborted ?? false;
  }

  /** The last caller to give up waits for the operation to end, and so learns what became of it. */
  join(signal: AbortSignal | undefined): Promise<Result> {
    this.#callers++;
    return untilAborted(this.result, signal, () => {
      if (--this.#callers > 0 || !this.#controller) return true;
      this.#controller.abort();
      return false;
    });
  }
}

/** Settles as `work` does, or rejects when `signal` aborts and `shouldLeave` agrees. */
export function untilAborted<T>(
  work: Promise<T>,
  signal: AbortSignal | undefined,
  shouldLeave = () => true,
): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const onAbort = () => {
      if (shouldLeave()) reject(aborted(signal));
    };
    if (signal.aborted) onAbort();
    else signal.addEventListener("abort", onAbort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}
