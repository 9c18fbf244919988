import { deferred, type Deferred } from "../support/async.js";

/** Counts the operations that are under way, for whoever must wait until there are none. */
export class Activity {
  #count = 0;
  #idle: Deferred<void> | undefined;
  readonly #parent: Activity | undefined;

  constructor(parent?: Activity) {
    this.#parent = parent;
  }

  get isIdle(): boolean {
    return this.#count === 0;
  }

  /** The caller gets a promise of its own, so that a rejection which it ignores is still noticed. */
  async track<T>(operation: Promise<T>): Promise<T> {
    this.#add(1);
    try {
      return await operation;
    } finally {
      this.#add(-1);
    }
  }

  async idle(): Promise<void> {
    if (this.#count > 0) await (this.#idle ??= deferred()).promise;
  }

  #add(change: number): void {
    this.#count += change;
    if (this.#parent) this.#parent.#add(change);
    if (this.#count > 0) return;
    this.#idle?.resolve();
    this.#idle = undefined;
  }
}
