import { v4 as randomId } from "uuid";
import type { AuditedFailure } from "../errors.js";
import type { ModelKey } from "../inference/model.js";
import type { Usage } from "../inference/usage.js";
import type { HustleCompleted, HustleFailed, HustleStarted } from "../journal/records.js";
import type { Invocation } from "./invocation.js";

/** A run's identity and its two audit records. Nothing that the run reads or writes can get in here. */
export class RunAudit {
  readonly runId = randomId();
  readonly #sessionId: string;
  readonly #invocation: Invocation;
  readonly #startedAt = performance.now();

  constructor(sessionId: string, invocation: Invocation) {
    this.#sessionId = sessionId;
    this.#invocation = invocation;
  }

  started(): HustleStarted {
    return Object.freeze(this.#record("HustleStarted"));
  }

  ended(
    { model, usage }: { model?: ModelKey; usage?: Usage },
    failure?: AuditedFailure,
  ): HustleCompleted | HustleFailed {
    const durationMs = Math.round(performance.now() - this.#startedAt);
    const spent = { durationMs, ...(model && { model }), ...(usage && { usage }) };
    if (failure) return Object.freeze({ ...this.#record("HustleFailed"), ...spent, ...failure });
    return Object.freeze({ ...this.#record("HustleCompleted"), ...spent }) as HustleCompleted;
  }

  #record<Type extends string>(type: Type) {
    const { loop, spec } = this.#invocation;
    const at = new Date().toISOString();
    return {
      type,
      runId: this.runId,
      sessionId: this.#sessionId,
      loopId: loop.id,
      at,
      descriptor: spec.descriptor,
    };
  }
}
