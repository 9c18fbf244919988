import { setImmediate } from "node:timers/promises";

export interface Deferred<T> {
  readonly promise: Promise<T>;
  readonly resolve: (value: T) => void;
  readonly reject: (error: unknown) => void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): Deferred<T> {
  let resolve!: Deferred<T>["resolve"];
  let reject!: Deferred<T>["reject"];
  const promise = new Promise<T>((onValue, onError) => {
    resolve = onValue;
    reject = onError;
  });
  return { promise, resolve, reject };
}

export function ignore(): void {}

/**
 * Settles as `work` does, or rejects with `late()` after `ms`. The wait is made of two halves, so a host
 * that blocks its own event loop for all of `ms` still sees a result that arrived in the meantime.
 */
export function within<T>(ms: number, work: PromiseLike<T>, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const half = Math.floor(ms / 2);
    let timer = setTimeout(() => (timer = setTimeout(() => reject(late()), ms - half)), half);
    work.then(
      (value) => {
        clearTimeout(timer);
        resolve(value);
      },
      (error) => {
        clearTimeout(timer);
        reject(error);
      },
    );
  });
}

/** What `work` gives, or nothing if it fails or takes longer than `ms`. */
export function ifInTime<T>(ms: number, work: PromiseLike<T>): Promise<T | undefined> {
  return within(ms, work, () => new Error("late")).catch(() => undefined);
}

/** Waits `ms`, or less if `signal` aborts. It uses the global timer, so that fake clocks drive it. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
  });
}

/** Lets timers and I/O run in the middle of a long computation. */
export function breathe(): Promise<void> {
  return setImmediate();
}

/** So many messages take a few milliseconds to copy, compare or fold. */
export const MESSAGES_PER_TURN = 1024;

/** For a long pass over messages: `if (pace.isDue()) await pace.breathe()`. A short pass never waits. */
export function paced() {
  let done = 0;
  return {
    isDue: (messages = 1) => (done += messages) >= MESSAGES_PER_TURN,
    breathe(): Promise<void> {
      done = 0;
      return breathe();
    },
  };
}

/** Starting or canceling so many runs takes a few milliseconds. */
const CALLERS_PER_TURN = 64;

export type Turnstile = () => Promise<void>;

/** Spreads a crowd over turns of the event loop, in the order of its arrival. */
export function turnstile(): Turnstile {
  let opening = Promise.resolve();
  let callers = 0;
  return () => {
    if (callers > 0 && callers % CALLERS_PER_TURN === 0) opening = opening.then(breathe);
    callers++;
    return opening;
  };
}
