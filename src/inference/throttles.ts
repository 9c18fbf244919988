import type { Model } from "./model.js";
import { jittered, Throttle } from "./throttle.js";

const SWEEP_MS = 10_000;
const STAGGER_MS = 10;

export interface Account {
  readonly model: Model;
  readonly tenant: string;
  /** Whether a function gave the model. It may make a new object for each run. */
  readonly isFromFunction: boolean;
}

/**
 * A rig's throttles. There are none until a provider answers 429. Credentials cannot be seen from here, so
 * calls share a throttle if they use the same object, or if a function gave one tenant models of the same name.
 */
export class Throttles {
  readonly #ofModel = new WeakMap<Model, Throttle>();
  readonly #ofTenant = new Map<string, Throttle>();
  #sweptAt = 0;

  find(account: Account): Throttle | undefined {
    const ofTenant = account.isFromFunction ? this.#ofTenant.get(nameOf(account)) : undefined;
    return [this.#ofModel.get(account.model), ofTenant].find((throttle) => throttle && !throttle.isSpent);
  }

  add(account: Account): Throttle {
    const throttle = new Throttle();
    this.#sweep();
    this.#ofModel.set(account.model, throttle);
    if (account.isFromFunction) this.#ofTenant.set(nameOf(account), throttle);
    return throttle;
  }

  /** Tenants who are refused together may share a key after all, so each waits a little longer than the last. */
  staggerMs({ isFromFunction }: Account): number {
    return isFromFunction ? jittered(Math.max(0, this.#ofTenant.size - 1) * STAGGER_MS) : 0;
  }

  #sweep(): void {
    if (performance.now() < this.#sweptAt + SWEEP_MS) return;
    this.#sweptAt = performance.now();
    for (const [name, throttle] of this.#ofTenant) if (throttle.isSpent) this.#ofTenant.delete(name);
  }
}

function nameOf({ tenant, model }: Account): string {
  return `${tenant}\n${model.provider}\n${model.modelId}`;
}
