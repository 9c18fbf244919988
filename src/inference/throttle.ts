/**
 * Paces the calls to a model whose provider has answered 429. After a refusal nobody calls until a pause is
 * over. Calls then go out one at a time, with tenants in turn, at a rate that rises until the next refusal.
 * All times are on `performance.now()`'s clock.
 */
import { deferred } from "../support/async.js";
import { Rota } from "../support/rota.js";

/** Rates are in calls a second. Each call that had to wait adds a step, so a backlog makes the rate compound. */
const FIRST_RATE = 10;
const SEARCHING_STEP = 1;
const CREEPING_STEP = 0.05;
const MOST_GROWTH = 0.1;
/** Shares of the rate that are left after a cut. */
const LEAST_CUT = 0.7;
const DEEPEST_CUT = 0.2;
/** The rate that was achieved has the pauses in it, so the provider's own is somewhat higher. */
const HEADROOM = 1.25;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 16_000;
/** A `Retry-After` that its own call cannot wait for holds the others back for no longer than this. */
const LONGEST_LOCKOUT_MS = 300_000;
/** A timer that fires late may make up for this much time, which allows more than one call a tick. */
const CATCH_UP_MS = 10;
const QUIET_MS = 30_000;

export interface Refusal {
  /** What `turn` gave the call, unless it was sent before this throttle existed. */
  readonly serial: number | undefined;
  readonly deadline: number;
  readonly askedMs: number | undefined;
  readonly extraMs: number;
}

interface Waiter {
  readonly tenant: string;
  readonly deadline: number;
  answer(serial: number | undefined): void;
}

export class Throttle {
  readonly #waiting = new Rota<Waiter>();
  #rate = FIRST_RATE;
  #step = SEARCHING_STEP;
  #cutAt = performance.now();
  #pauseMs = 0;
  #nextAt = 0;
  #lastHeldAt = 0;
  #sent = 0;
  #sentBeforePause = 0;
  #timer: NodeJS.Timeout | undefined;

  /** Whether it has held nobody back for so long that it can be forgotten. */
  get isSpent(): boolean {
    return this.#waiting.isEmpty && performance.now() > this.#lastHeldAt + QUIET_MS;
  }

  /** Resolves to the call's serial number; or to nothing, as soon as it is aborted or cannot be in time. */
  turn(tenant: string, deadline: number, signal: AbortSignal): Promise<number | undefined> {
    if (signal.aborted || this.#nextAt >= deadline) return Promise.resolve(undefined);
    if (this.#waiting.isEmpty && this.#nextAt <= performance.now()) return Promise.resolve(this.#letOneGo());
    const { promise, resolve } = deferred<number | undefined>();
    const waiter: Waiter = {
      tenant,
      deadline,
      answer(serial) {
        signal.removeEventListener("abort", onAbort);
        resolve(serial);
      },
    };
    const onAbort = () => this.#dismiss(waiter);
    signal.addEventListener("abort", onAbort);
    // The run that began first goes first, so that its later rounds do not queue behind new runs.
    this.#waiting.add(tenant, waiter, (other) => other.deadline <= deadline);
    this.#arm();
    return promise;
  }

  refused({ serial, deadline, askedMs, extraMs }: Refusal): void {
    const now = performance.now();
    // Calls that were already on their way when the pause began say nothing new about the rate.
    const isNews = this.#pauseMs === 0 || (serial !== undefined && serial >= this.#sentBeforePause);
    if (isNews) this.#slowDown(serial === undefined ? 0 : serial - this.#sentBeforePause, now);
    const ownMs = isNews ? jittered(this.#pauseMs) : 0;
    const until = Math.min(now + (askedMs ?? ownMs), Math.max(now + LONGEST_LOCKOUT_MS, deadline));
    this.#nextAt = Math.max(this.#nextAt, until + (isNews ? extraMs : 0));
    this.#lastHeldAt = Math.max(this.#lastHeldAt, this.#nextAt);
    if (!isNews) return;
    for (const waiter of this.#waiting.items()) if (waiter.deadline <= this.#nextAt) this.#dismiss(waiter);
  }

  /** If calls got through since the last pause, the rate was too high. If none did, the pause was too short. */
  #slowDown(passed: number, now: number): void {
    this.#sentBeforePause = this.#sent;
    if (passed > 0) {
      const achieved = (passed * 1000) / Math.max(1, now - this.#cutAt);
      this.#rate = Math.min(this.#rate * LEAST_CUT, Math.max(this.#rate * DEEPEST_CUT, achieved * HEADROOM));
      this.#step = CREEPING_STEP;
      this.#cutAt = now;
    }
    const longer = passed > 0 ? 0 : this.#pauseMs * 2;
    this.#pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(FIRST_PAUSE_MS, 1000 / this.#rate, longer));
  }

  #letOneGo(): number {
    this.#nextAt = Math.max(this.#nextAt, performance.now() - CATCH_UP_MS) + jittered(1000 / this.#rate);
    return this.#sent++;
  }

  #serve(): void {
    const now = performance.now();
    this.#timer = undefined;
    while (this.#nextAt <= now && !this.#waiting.isEmpty) {
      this.#lastHeldAt = now;
      this.#rate += Math.min(this.#step, this.#rate * MOST_GROWTH);
      this.#waiting.take()!.answer(this.#letOneGo());
    }
    this.#arm();
  }

  #arm(): void {
    if (this.#waiting.isEmpty) return;
    this.#timer ??= setTimeout(() => this.#serve(), Math.ceil(this.#nextAt - performance.now()));
  }

  #dismiss(waiter: Waiter): void {
    this.#waiting.remove(waiter.tenant, waiter);
    waiter.answer(undefined);
    if (!this.#waiting.isEmpty) return;
    // It would keep the process alive.
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}

/** Keeps processes that were refused together from returning together. */
export function jittered(ms: number): number {
  return ms * (0.75 + Math.random() / 2);
}
