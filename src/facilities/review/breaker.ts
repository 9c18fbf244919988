/**
 * Spares a failing model, and the user's wait for it. Only the model's own failures count, and only against those who
 * share them: an outage against all who use that model object, a refused key against its owner.
 */
import type { Outcome } from "../../actors/invocation.js";
import { RunError } from "../../errors.js";
import type { Model } from "../../inference/model.js";
import { statusOf } from "../../inference/provider-errors.js";

export interface BreakerOptions {
  /** How many failures of a model in a row stop the calls to it. */
  failures: number;
  cooldownMs: number;
}

/** These say that one request was bad, not that the model is down. */
const REQUEST_ERRORS = [400, 413, 422];
const ACCOUNT_ERRORS = [401, 402, 403, 404, 429];
const MAX_STREAKS = 10_000;

export interface Requester {
  readonly sessionId: string;
  readonly owner: string | undefined;
  /** The model came from a function, which may give each session another key or server. */
  readonly isFromFunction: boolean;
}

/** The names of the streaks that one review is a part of, by what is at fault. */
export type Circuit = Record<"service" | "account", string[]>;

export class Breaker {
  readonly #options: BreakerOptions;
  readonly #streaks = new Map<string, { failures: number; pausedUntil: number }>();
  readonly #ids = new WeakMap<Model, number>();
  #nextId = 0;

  constructor(options: BreakerOptions) {
    this.#options = options;
  }

  /** Nothing, if the model is not to be called. After each cooldown, one review is let through. */
  admit(model: Model, requester: Requester): Circuit | undefined {
    const circuit = this.#circuitOf(model, requester);
    const open = [...circuit.service, ...circuit.account]
      .flatMap((name) => this.#streaks.get(name) ?? [])
      .filter(({ failures }) => failures >= this.#options.failures);
    if (open.some(({ pausedUntil }) => performance.now() < pausedUntil)) return undefined;
    for (const streak of open) streak.pausedUntil = performance.now() + this.#options.cooldownMs;
    return circuit;
  }

  record(circuit: Circuit, outcome: Outcome<unknown>, timeoutMs: number): void {
    if (outcome.ok) {
      for (const name of [...circuit.service, ...circuit.account]) this.#streaks.delete(name);
      return;
    }
    const fault = faultOf(outcome, timeoutMs);
    for (const name of fault ? circuit[fault] : []) {
      const failures = (this.#streaks.get(name)?.failures ?? 0) + 1;
      this.#streaks.delete(name);
      this.#streaks.set(name, { failures, pausedUntil: performance.now() + this.#options.cooldownMs });
      if (this.#streaks.size > MAX_STREAKS) this.#streaks.delete(this.#streaks.keys().next().value!);
    }
  }

  #circuitOf(model: Model, { sessionId, owner, isFromFunction }: Requester): Circuit {
    const isNew = !this.#ids.has(model);
    if (isNew) this.#ids.set(model, this.#nextId++);
    const id = this.#ids.get(model);
    const account = owner ?? (isFromFunction ? [sessionId] : null);
    const circuit = { service: [JSON.stringify([id])], account: [JSON.stringify([id, account])] };
    // A function may make a new object for each run. Then only the name, and one owner, say that it is the same model.
    if (isFromFunction && isNew) {
      circuit.service.push(JSON.stringify([model.provider, model.modelId, "service", owner]));
      circuit.account.push(JSON.stringify([model.provider, model.modelId, "account", account]));
    }
    return circuit;
  }
}

function faultOf({ error, silentMs }: Outcome<unknown> & { ok: false }, timeoutMs: number) {
  if (!(error instanceof RunError)) return undefined;
  // A deadline may have gone on the queue, or on a slow tool.
  if (error.reason === "timeout") return silentMs >= timeoutMs / 2 ? "service" : undefined;
  // What one owner's files or words make a model say is no sign of how it will answer others.
  if (error.reason === "invalid_output" || error.reason === "empty") return "account";
  const status = statusOf(error.cause) ?? 0;
  if (error.reason !== "provider_error" || REQUEST_ERRORS.includes(status)) return undefined;
  return ACCOUNT_ERRORS.includes(status) ? "account" : "service";
}
