import { RunError, type HustleError } from "../../errors.js";
import { statusOf } from "../../inference/provider-errors.js";

export interface BreakerOptions {
  /** How many failures of a model in a row stop the calls to it. */
  failures: number;
  cooldownMs: number;
}

/** These say that one request was bad, not that the model is down. */
const REQUEST_ERRORS = [400, 413, 422];

/** Spares a failing model, and the user's wait for it. After each cooldown it lets one review through. */
export class Breaker {
  readonly #options: BreakerOptions;
  #failures = 0;
  #pausedUntil = 0;

  constructor(options: BreakerOptions) {
    this.#options = options;
  }

  admit(): boolean {
    if (this.#failures < this.#options.failures) return true;
    if (Date.now() < this.#pausedUntil) return false;
    this.#pausedUntil = Date.now() + this.#options.cooldownMs;
    return true;
  }

  record(error: HustleError | undefined): void {
    if (!error) this.#failures = 0;
    else if (isModelFailure(error) && ++this.#failures >= this.#options.failures) {
      this.#pausedUntil = Date.now() + this.#options.cooldownMs;
    }
  }
}

function isModelFailure(error: HustleError): boolean {
  if (!(error instanceof RunError)) return false;
  if (error.stage === "output") return error.reason === "invalid_output" || error.reason === "empty";
  if (error.reason === "provider_error") return !REQUEST_ERRORS.includes(statusOf(error.cause) ?? 0);
  return error.stage === "inference" && error.reason === "timeout";
}
