/**
 * What one `openSession` has of a session: its calls and its listeners. Letting go ends this hold alone, and the
 * last to let go ends the session. A hold that is simply dropped ends nothing; see resident-sessions.ts.
 */
import { AdmissionError, type HustleError } from "../errors.js";
import { Activity } from "./activity.js";
import type { Listener, SessionEvents } from "./events.js";
import type { LoopRuntime } from "./loop-runtime.js";
import type { SessionRuntime } from "./session-runtime.js";

export class Hold {
  readonly runtime: SessionRuntime;
  readonly #calls = new Activity();
  readonly #writes = new Activity(this.#calls);
  #unsubscribes: Set<() => void> | undefined;
  #isReleased = false;

  constructor(runtime: SessionRuntime) {
    this.runtime = runtime;
    runtime.holds++;
  }

  get refusal(): HustleError | undefined {
    const { refusal } = this.runtime.supervisor;
    if (refusal || !this.#isReleased) return refusal;
    return new AdmissionError("closed", "This handle of the session is shut down");
  }

  requireOpen(): void {
    const { refusal } = this;
    if (refusal) throw refusal;
  }

  /** Runs one call of the holder's on `loop`. */
  async operate<T>(loop: LoopRuntime, call: () => Promise<T>): Promise<T> {
    this.requireOpen();
    return this.#calls.track(loop.operate(call));
  }

  /** The same, for a call that must be durable before the holder has let go. */
  async write<T>(loop: LoopRuntime, call: () => Promise<T>): Promise<T> {
    this.requireOpen();
    return this.#writes.track(loop.operate(call));
  }

  on<Name extends keyof SessionEvents>(name: Name, listener: Listener<Name>): () => void {
    const unsubscribe = this.runtime.events.on(name, listener);
    (this.#unsubscribes ??= new Set()).add(unsubscribe);
    return () => {
      this.#unsubscribes?.delete(unsubscribe);
      unsubscribe();
    };
  }

  /** Lets go, and if nobody else holds the session, shuts it down at once. */
  async shutdown(drain = false): Promise<void> {
    this.#release();
    if (this.runtime.holds === 0) return this.runtime.supervisor.shutdown(drain);
    await (drain ? this.#calls : this.#writes).idle();
    await this.#leave();
  }

  /** Lets go, but neither cancels a run nor waits for one. */
  async dispose(): Promise<void> {
    this.#release();
    await this.#writes.idle();
    await this.#leave();
  }

  #release(): void {
    if (!this.#isReleased) this.runtime.holds--;
    this.#isReleased = true;
  }

  /** The listeners still hear of the work that is under way, such as a title. Only an idle session is waited for. */
  async #leave(): Promise<void> {
    const { activity, supervisor } = this.runtime;
    const left = activity.idle().then(async () => {
      if (this.runtime.holds === 0) await supervisor.shutdown(true);
      for (const unsubscribe of this.#unsubscribes ?? []) unsubscribe();
    });
    if (activity.isIdle) await left;
  }
}
