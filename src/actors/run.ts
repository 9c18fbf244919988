/**
 * The run actor: one invocation, from its place in a lane to its caller's answer.
 *
 *   starting ─▶ waiting ─▶ working ──────────────▶ recording ─▶ finalizing ─▶ done
 *      │           │          └─cancel─▶ stopping ─▶   ▲
 *      └───────────┴─cancel────────────────────────────┘
 *
 * No model is called before `HustleStarted` is durable, and no result takes effect before `HustleCompleted`
 * is. Each state is entered once, so there is one terminal record and one finalization. A message that a
 * state does not expect is late, and is dropped.
 */
import { asHustleError, RunError, WorkFailure, type HustleError, type StoreError } from "../errors.js";
import type { Deferred } from "../support/async.js";
import type { Span } from "../support/span.js";
import { Actor } from "./actor.js";
import type { Invocation, Outcome } from "./invocation.js";
import { RunAudit } from "./run-audit.js";
import type { RunContext, RunMessage, RunState } from "./run-protocol.js";
import { endRunSpan, startRunSpan } from "./run-span.js";
import { Work } from "./work.js";

export type RunReport =
  | { type: "ready" | "released"; run: Run }
  | { type: "crashed"; run: Run; error: unknown };

interface RunParent {
  send(report: RunReport): void;
}

export class Run extends Actor<RunMessage> {
  state: RunState = "starting";
  readonly invocation: Invocation;
  readonly #context: RunContext;
  readonly #lane: RunParent;
  readonly #audit: RunAudit;
  readonly #span: Span;
  readonly #work: Work;
  readonly #answer: Deferred<unknown>;
  readonly #onAbort = () => this.send({ type: "cancel", reason: "canceled" });
  readonly #timeoutMs: number;
  #timer: NodeJS.Timeout | undefined;
  #failure: WorkFailure | undefined;
  #output: unknown;
  #error: HustleError | undefined;

  constructor(invocation: Invocation, answer: Deferred<unknown>, context: RunContext, lane: RunParent) {
    super();
    const now = performance.now();
    this.invocation = invocation;
    this.#answer = answer;
    this.#context = context;
    this.#lane = lane;
    this.#timeoutMs = Math.min(invocation.spec.timeoutMs, (invocation.notAfter ?? Infinity) - now);
    this.#audit = new RunAudit(context.sessionId, invocation);
    this.#span = startRunSpan(this.id, context.sessionId, invocation);
    this.#work = new Work(invocation, context, now + this.#timeoutMs, this.#span);
  }

  get id(): string {
    return this.#audit.runId;
  }

  protected get address() {
    return { actor: "run", id: this.id, sessionId: this.#context.sessionId } as const;
  }

  protected receive(message: RunMessage): void {
    if (message.type === "settle") return this.#settleAfterCrash(message.cause);
    switch (this.state) {
      case "starting":
        if (message.type === "start") this.#start();
        if (message.type === "started") this.#wait();
        if (message.type === "cancel") this.#record(this.#work.interrupt(message.reason, message.cause));
        if (message.type === "unrecorded") this.#finalize(message.error);
        return;
      case "waiting":
        if (message.type === "turn") this.#perform();
        if (message.type === "cancel") this.#record(this.#work.interrupt(message.reason, message.cause));
        return;
      case "working":
        if (message.type === "worked") this.#record(undefined, message.output);
        if (message.type === "failed") this.#record(this.#asFailure(message.error));
        if (message.type === "cancel") this.#stop(this.#work.interrupt(message.reason, message.cause));
        return;
      case "stopping":
        if (message.type === "worked" || message.type === "failed" || message.type === "abandon") {
          this.#record(this.#failure);
        }
        return;
      case "recording":
        if (message.type === "recorded") this.#finalize(this.#failure && this.#errorOf(this.#failure));
        if (message.type === "unrecorded") this.#finalize(message.error);
        return;
      case "finalizing":
        if (message.type === "finalized") this.#finish(this.#error).resolve(message.result);
        if (message.type === "unfinalized") this.#giveUp(message.reason, message.cause);
        // Whatever the finalizer is having the workers check need not go on.
        if (message.type === "cancel") this.#work.interrupt(message.reason);
        return;
      case "done":
        return;
    }
  }

  protected escalate(error: unknown, message: RunMessage): void {
    // If even settling throws, the caller must still get an answer.
    if (message.type === "settle") this.#reject(asHustleError(error));
    else this.#lane.send({ type: "crashed", run: this, error });
  }

  #start(): void {
    this.#after(this.#timeoutMs, { type: "cancel", reason: "timeout" });
    this.invocation.signal?.addEventListener("abort", this.#onAbort);
    if (this.invocation.signal?.aborted) this.#onAbort();
    this.#context.record(this.#audit.started()).then(
      () => this.send({ type: "started" }),
      (error: StoreError) => this.send({ type: "unrecorded", error }),
    );
  }

  #wait(): void {
    this.state = "waiting";
    this.#lane.send({ type: "ready", run: this });
  }

  #perform(): void {
    this.state = "working";
    this.#work.perform().then(
      (output) => this.send({ type: "worked", output }),
      (error: unknown) => this.send({ type: "failed", error }),
    );
  }

  #stop(failure: WorkFailure): void {
    this.state = "stopping";
    this.#failure = failure;
    this.#after(this.#context.limits.workerDrainTimeoutMs, { type: "abandon" });
  }

  /** The journal's own deadline bounds this state. */
  #record(failure: WorkFailure | undefined, output?: unknown): void {
    const terminal = this.#audit.ended(this.#work, failure?.failure);
    const result = { runId: this.id, output, restsOnEvidence: this.#work.restsOnEvidence };
    const beside = failure ? undefined : this.invocation.recordsBeside?.(result);
    this.state = "recording";
    this.#failure = failure;
    this.#output = output;
    clearTimeout(this.#timer);
    this.#context.record(terminal, beside).then(
      () => this.send({ type: "recorded" }),
      (cause: StoreError) => {
        // A run that the store's fault canceled has no more to tell than that fault.
        const error =
          failure?.cause === cause
            ? cause
            : new RunError(this.id, { stage: "terminal", reason: cause.reason }, cause);
        this.send({ type: "unrecorded", error });
      },
    );
  }

  #finalize(error: HustleError | undefined): void {
    this.state = "finalizing";
    this.#error = error;
    const { usage, silentMs } = this.#work;
    const runId = this.id;
    const output = this.#output;
    const outcome: Outcome<unknown> = error
      ? { ok: false, runId, usage, error, silentMs }
      : { ok: true, runId, usage, output, isEvidenceUnchanged: () => this.#work.isEvidenceUnchanged() };
    const result = this.invocation.finalize(outcome);
    if (!(result instanceof Promise)) return this.send({ type: "finalized", result });
    this.#after(this.#context.limits.finalizationTimeoutMs, { type: "unfinalized", reason: "timeout" });
    result.then(
      (value) => this.send({ type: "finalized", result: value }),
      (cause: unknown) => this.send({ type: "unfinalized", reason: "internal", cause }),
    );
  }

  /** The lane's answer to a handler that threw: go on from the next state that is still open. */
  #settleAfterCrash(cause: unknown): void {
    if (this.state === "finalizing") this.#giveUp("internal", cause);
    else if (this.state === "recording") this.#finalize(asHustleError(cause));
    else if (this.state !== "done") this.#record(this.#work.interrupt("internal", cause));
  }

  #giveUp(reason: "timeout" | "internal", cause: unknown): void {
    const error = new RunError(this.id, { stage: "finalization", reason }, cause);
    this.#work.interrupt(reason);
    this.#context.reportFault(error);
    this.#reject(error);
  }

  #reject(error: HustleError): void {
    this.#finish(error).reject(error);
  }

  /** Frees the place, and returns the answer for the caller to settle. */
  #finish(error: HustleError | undefined) {
    this.state = "done";
    clearTimeout(this.#timer);
    this.invocation.signal?.removeEventListener("abort", this.#onAbort);
    endRunSpan(this.#span, this.#work, error);
    this.#lane.send({ type: "released", run: this });
    return this.#answer;
  }

  /** A state has at most one deadline, and it replaces the one before. */
  #after(ms: number, message: RunMessage): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(message), ms);
  }

  #asFailure(error: unknown): WorkFailure {
    return error instanceof WorkFailure ? error : this.#work.interrupt("internal", error);
  }

  #errorOf({ failure, cause }: WorkFailure): RunError {
    return new RunError(this.id, failure, cause);
  }
}
