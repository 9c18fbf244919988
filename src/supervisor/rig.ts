import * as is from "../definition/options.js";
import { EvidencePool } from "../evidence/pool.js";
import { Reviewer } from "../facilities/review/review.js";
import { Throttles } from "../inference/throttles.js";
import { boundedStore } from "../journal/bounded-store.js";
import { label } from "../journal/store.js";
import { RigCapacity } from "../lanes/rig-capacity.js";
import { ifInTime, ignore, turnstile } from "../support/async.js";
import { Listeners } from "./events.js";
import { ResidentSessions } from "./resident-sessions.js";
import { parseRigOptions, type RigOptions, type RigSettings } from "./rig-options.js";
import { shutdownOptions, type ShutdownOptions } from "./session.js";
import type { RigServices } from "./session-runtime.js";
import { Sessions, type RigParts } from "./sessions.js";

const ownerRef = is.options({ owner: label });

export function defineRig(options: RigOptions): Rig {
  return new Rig(parseRigOptions(options));
}

/** The root of the tree. It owns the store and the evidence workers, and starts neither until it must. */
export class Rig extends Sessions {
  readonly #settings: RigSettings;
  readonly #parts: RigParts;
  #stopped: Promise<void> | undefined;
  #isTornDown = false;

  /** @internal */
  constructor(settings: RigSettings) {
    const services = servicesFor(settings);
    const parts: RigParts = {
      services,
      residents: new ResidentSessions(services),
      afterReading: async () => {
        if (this.#isTornDown) await services.store.close().catch(ignore);
      },
    };
    super(parts);
    this.#settings = settings;
    this.#parts = parts;
  }

  /** @internal */
  get settings(): RigSettings {
    return this.#settings;
  }

  /** @internal A second rig with some settings changed. The `hustle` of another installed copy may call this. */
  derive(changes: Partial<RigSettings>): Rig {
    return new Rig({ ...this.#settings, ...changes });
  }

  /** The same methods for sessions, confined to one owner's. It costs nothing, so make one for each request. */
  forOwner(owner: string): Sessions {
    return new Sessions(this.#parts, is.parseArguments(ownerRef, { owner }).owner);
  }

  /** Shuts every session down, and only then the workers and the store. It always ends, and may be called again. */
  async shutdown(options?: ShutdownOptions): Promise<void> {
    const sessions = this.#parts.residents.shutdown(is.parseArguments(shutdownOptions, options).drain);
    await (this.#stopped ??= this.#tearDownAfter(sessions));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.shutdown();
  }

  async #tearDownAfter(sessions: Promise<void>): Promise<void> {
    const { pool, store, hustleLimits: limits } = this.#parts.services;
    await sessions;
    await ifInTime(limits.auditTimeoutMs, this.#parts.residents.settled());
    this.#isTornDown = true;
    // All that was acknowledged is durable, so nothing that fails from here on can be a loss.
    await Promise.all([ifInTime(limits.workerDrainTimeoutMs, pool.close()), store.close().catch(ignore)]);
  }
}

function servicesFor(settings: RigSettings): RigServices {
  const { hustleLimits: limits } = settings;
  const specs = [...settings.specs.values()];
  const capacity = new RigCapacity(limits.rigConcurrent);
  const pool = new EvidencePool(specs, settings.evidence, limits.workerDrainTimeoutMs);
  return {
    ...settings,
    store: boundedStore(settings.store, limits.auditTimeoutMs),
    lanes: {
      blocking: {
        name: "blocking",
        concurrent: limits.blockingConcurrent,
        queued: limits.blockingQueued,
        capacity,
      },
      background: {
        name: "background",
        concurrent: limits.backgroundConcurrent,
        queued: limits.backgroundQueued,
        capacity,
      },
    },
    pool,
    throttles: new Throttles(),
    turnstile: turnstile(),
    reviewer: new Reviewer(settings.review, pool, settings.evidence.secrets),
    listeners: new Listeners(),
  };
}
