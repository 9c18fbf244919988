import { AsyncResource } from "node:async_hooks";
import { z } from "zod";
import { badOutput, EvidenceError, messageOf, WorkFailure, type Interruption } from "../errors.js";
import { Dialogue } from "../evidence/dialogue.js";
import type { EvidencePool } from "../evidence/pool.js";
import { Caller, throttled } from "../inference/caller.js";
import { Exchange, type Reply } from "../inference/exchange.js";
import {
  isModel,
  keyOf,
  MODEL_EXPECTED,
  type CallOptions,
  type Model,
  type ModelKey,
} from "../inference/model.js";
import { jsonOutput, textOutput } from "../inference/output.js";
import { isRateLimit, retryDelayMs } from "../inference/provider-errors.js";
import { jsonRequest, textRequest, toolRequest } from "../inference/request.js";
import type { Throttles } from "../inference/throttles.js";
import { addUsage, type Usage } from "../inference/usage.js";
import { pause } from "../support/async.js";
import type { Span } from "../support/span.js";
import { fixedModelOf, type Invocation } from "./invocation.js";

export interface Surroundings {
  readonly sessionId: string;
  /** Whose turn the session's runs use: its owner's, or else its own. */
  readonly tenant: string;
  workspace(): string | undefined;
  readonly pool: EvidencePool;
  readonly throttles: Throttles;
}

/** A run's slow part: resolve the model, infer or gather evidence, validate, and perhaps try once more. */
export class Work {
  model: ModelKey | undefined;
  usage: Usage | undefined;
  silentMs = 0;
  #stage: "queue" | "model_resolution" | "inference" = "queue";
  readonly #invocation: Invocation;
  readonly #surroundings: Surroundings;
  readonly #deadline: number;
  readonly #span: Span;
  /** A turn is handed on by whichever run ends, but tracing must see the call under its own caller. */
  readonly #callerContext = new AsyncResource("HustleRun");
  #controller: AbortController | undefined;
  #caller: Caller | undefined;
  #dialogue: Dialogue | undefined;

  constructor(invocation: Invocation, surroundings: Surroundings, deadline: number, span: Span) {
    this.#invocation = invocation;
    this.#surroundings = surroundings;
    this.#deadline = deadline;
    this.#span = span;
  }

  /** Rejects with a `WorkFailure`. */
  perform(): Promise<unknown> {
    this.#controller = new AbortController();
    return this.#callerContext.runInAsyncScope(() => this.#span.during(() => this.#perform()));
  }

  /** Asks the model and the tools to stop, and says what the interruption amounts to at this stage. */
  interrupt(reason: Interruption, cause?: unknown): WorkFailure {
    const inEvidence = this.#dialogue && new EvidenceError(reason === "timeout" ? "deadline" : "canceled");
    const failure = this.#caller?.isThrottled
      ? new WorkFailure({ stage: "queue", reason }, cause ?? throttled())
      : new WorkFailure({ stage: this.#stage, reason }, cause ?? inEvidence);
    this.silentMs = this.#caller?.silentMs ?? 0;
    this.#dialogue?.cancel();
    this.#controller?.abort(failure);
    return failure;
  }

  get restsOnEvidence(): boolean {
    return this.#dialogue?.hasObserved ?? false;
  }

  async isEvidenceUnchanged(): Promise<boolean> {
    return this.#dialogue?.isUnchanged() ?? true;
  }

  async #perform(): Promise<unknown> {
    const model = await this.#resolveModel();
    this.model = keyOf(model);
    this.#stage = "inference";
    const caller = this.#callerOf(model);
    this.#caller = caller;
    try {
      return await this.#attempt(caller);
    } catch (error) {
      const delay = this.#invocation.spec.retry === "once" ? delayBeforeRetry(error) : undefined;
      // A wait that would outlast the deadline could only hide the real cause behind a timeout.
      if (delay === undefined || performance.now() + delay >= this.#deadline) throw error;
      if (delay > 0) await pause(delay, this.#controller!.signal);
      return this.#attempt(caller);
    }
  }

  async #resolveModel(): Promise<Model> {
    const { spec, loop } = this.#invocation;
    this.#stage = "model_resolution";
    try {
      const model = spec.inference === "current-loop" ? await loop.resolveModel() : spec.inference.model;
      if (!isModel(model)) throw new Error(`What the loop's model function returns ${MODEL_EXPECTED}`);
      return model;
    } catch (error) {
      throw new WorkFailure({ stage: "model_resolution", reason: "no_model" }, error);
    }
  }

  #callerOf(model: Model): Caller {
    const { spec, loop } = this.#invocation;
    const { tenant, throttles } = this.#surroundings;
    const fixed = fixedModelOf(spec, loop);
    return new Caller(model, {
      account: { model: fixed ?? model, isFromFunction: !fixed, tenant },
      throttles,
      mayResend: spec.retry === "once",
      timeoutMs: spec.timeoutMs,
      deadline: this.#deadline,
      signal: this.#controller!.signal,
      span: this.#span,
    });
  }

  async #attempt(caller: Caller): Promise<unknown> {
    const { spec } = this.#invocation;
    const count = (usage: Usage) => (this.usage = addUsage(this.usage, usage));
    const exchange = new Exchange(caller, spec.limits.outputBytes, count);
    const reply = await (spec.evidence
      ? this.#gatherEvidence(caller.model, exchange)
      : this.#inferOnce(exchange));
    await exchange.confirmSight();
    const output = spec.output ? jsonOutput(reply) : textOutput(reply);
    try {
      return this.#invocation.validate(spec.output ? spec.output.schema.parse(output) : output);
    } catch (error) {
      throw badOutput(
        "invalid_output",
        error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error),
      );
    }
  }

  #inferOnce(exchange: Exchange): Promise<Reply> {
    const { spec, input } = this.#invocation;
    const { text } = spec.systemPrompt;
    const request = spec.output ? jsonRequest(text, input, spec.output.jsonSchema) : textRequest(text, input);
    return this.#call(exchange, request);
  }

  async #gatherEvidence(model: Model, exchange: Exchange): Promise<Reply> {
    const { spec, loop, input, evidenceBytes = Infinity } = this.#invocation;
    const { sessionId, pool } = this.#surroundings;
    const root = this.#surroundings.workspace();
    this.#dialogue = new Dialogue({
      spec,
      input,
      evidenceBytes,
      pool,
      span: this.#span,
      bindings: root === undefined ? undefined : { sessionId, loopId: loop.id, readWorkspace: { root } },
      ask: (prompt, tools) =>
        this.#call(exchange, toolRequest(model, prompt, tools, spec.output!.jsonSchema)),
    });
    try {
      return await this.#dialogue.answer;
    } catch (error) {
      throw error instanceof EvidenceError
        ? new WorkFailure({ stage: "inference", reason: "evidence" }, error)
        : error;
    }
  }

  #call(exchange: Exchange, request: CallOptions): Promise<Reply> {
    const { spec, cache } = this.#invocation;
    const options = { ...spec.settings, ...request, cache, abortSignal: this.#controller!.signal };
    return this.#callerContext.runInAsyncScope(() => exchange.call(options));
  }
}

function delayBeforeRetry(error: unknown): number | undefined {
  if (!(error instanceof WorkFailure)) return undefined;
  const { reason } = error.failure;
  if (reason === "invalid_output" || reason === "empty") return 0;
  // A rate limit has already been waited out for as long as that made sense.
  return reason === "provider_error" && !isRateLimit(error.cause) ? retryDelayMs(error.cause) : undefined;
}
