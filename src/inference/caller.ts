import type { Span } from "../support/span.js";
import { generate } from "./generate.js";
import { inModelSpan } from "./model-span.js";
import type { CallOptions, Model } from "./model.js";
import { askedDelayMs, isRateLimit, RATE_LIMITED } from "./provider-errors.js";
import type { ModelResult } from "./stream.js";
import type { Account, Throttles } from "./throttles.js";

/** With the pauses between them, these take half a minute. A provider that refuses for longer is out of quota. */
const MAX_SENDS = 8;

export interface CallerOptions {
  readonly account: Account;
  readonly throttles: Throttles;
  readonly mayResend: boolean;
  readonly timeoutMs: number;
  readonly deadline: number;
  readonly signal: AbortSignal;
  readonly span: Span;
}

/** Takes one run's calls to its model, one at a time: past the throttle, and again after a 429. */
export class Caller {
  readonly model: Model;
  /** Whether the call under way is still waiting to be sent. */
  isThrottled = false;
  readonly #options: CallerOptions;
  #sentAt: number | undefined;

  constructor(model: Model, options: CallerOptions) {
    this.model = model;
    this.#options = options;
  }

  /** How long the call under way has been with the provider. */
  get silentMs(): number {
    return this.#sentAt === undefined ? 0 : performance.now() - this.#sentAt;
  }

  /** Throws the provider's own error. */
  call(request: CallOptions): Promise<ModelResult> {
    return inModelSpan(this.#options.span, this.model, request, (span) =>
      this.#sendWhenAllowed(request, span),
    );
  }

  async #sendWhenAllowed(request: CallOptions, span: Span): Promise<ModelResult> {
    const { account, throttles, mayResend, deadline, signal } = this.#options;
    let refusal: unknown;
    for (let sends = 1; ; sends++) {
      const throttle = throttles.find(account);
      let serial: number | undefined;
      if (throttle) {
        this.isThrottled = true;
        serial = await throttle
          .turn(account.tenant, deadline, signal)
          .finally(() => (this.isThrottled = false));
        signal.throwIfAborted();
        if (serial === undefined) throw refusal ?? throttled();
      }
      try {
        return await this.#send(request);
      } catch (error) {
        if (!isRateLimit(error)) throw error;
        refusal = error;
      }
      span.set({ "hustle.rate_limited": sends });
      const askedMs = askedDelayMs(refusal);
      const current = throttles.find(account) ?? throttles.add(account);
      const extraMs = throttles.staggerMs(account);
      current.refused({ serial: current === throttle ? serial : undefined, deadline, askedMs, extraMs });
      if (!mayResend || sends === MAX_SENDS) throw refusal;
    }
  }

  async #send(request: CallOptions): Promise<ModelResult> {
    this.#sentAt = performance.now();
    try {
      return await generate(this.model, request, this.#options.timeoutMs);
    } finally {
      this.#sentAt = undefined;
    }
  }
}

/** Stands in for the 429 that another call got, whose error may hold another tenant's prompt. */
export function throttled(): Error {
  const message = "The provider is limiting calls to this model (429), so this one was held back";
  return Object.assign(new Error(message), { statusCode: RATE_LIMITED });
}
