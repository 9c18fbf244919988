/**
 * The session supervisor. It owns the two lanes, hands each invocation to one, and runs the shutdown:
 *
 *   open ─▶ (finishing) ─close, cancel, drain─▶ draining ─flushed─▶ tearing_down ─▶ stopped
 *
 * `finishing` is the wait of `shutdown({ drain: true })` for the calls that were accepted before it. Every
 * run, write and hook has a deadline of its own, so each state ends. It knows nothing of conversations.
 */
import { Actor } from "../actors/actor.js";
import type { Invocation, Invoke } from "../actors/invocation.js";
import type { RunContext } from "../actors/run-protocol.js";
import type { Participation } from "../definition/hustle.js";
import { aborted, AdmissionError, asHustleError, type HustleError, type StoreError } from "../errors.js";
import { Lane, type LaneOptions, type LaneReport, type LaneSnapshot } from "../lanes/lane.js";
import { deferred, type Deferred } from "../support/async.js";

type SupervisorMessage =
  | { type: "invoke"; invocation: Invocation; answer: Deferred<unknown> }
  | { type: "faulted"; error: StoreError }
  | { type: "finish" }
  | { type: "finished" }
  | { type: "close" }
  | { type: "cancel" }
  | { type: "drain" }
  | { type: "flushed" }
  | { type: "torn_down" }
  | LaneReport;

/** The steps of a shutdown that are not the lanes'. None of them fails. */
export interface Supervised {
  /** Settles when no call of the host's is under way. */
  idle(): Promise<void>;
  /** Settles when, beyond that, all that was written is durable. */
  flush(): Promise<void>;
  tearDown(): Promise<void>;
  onStopped(): void;
}

export interface TreeSnapshot {
  readonly sessionId: string;
  readonly state: "open" | "finishing" | "draining" | "tearing_down" | "stopped";
  readonly lanes: LaneSnapshot[];
}

export class Supervisor extends Actor<SupervisorMessage> {
  readonly #context: RunContext;
  readonly #supervised: Supervised;
  readonly #lanes: Record<Participation, Lane>;
  readonly #stopped = deferred();
  #state: TreeSnapshot["state"] = "open";
  #fault: StoreError | undefined;
  #drainedLanes = 0;

  constructor(lanes: Record<Participation, LaneOptions>, context: RunContext, supervised: Supervised) {
    super();
    this.#context = context;
    this.#supervised = supervised;
    this.#lanes = {
      blocking: new Lane(lanes.blocking, context, this),
      background: new Lane(lanes.background, context, this),
    };
  }

  /** Why the session takes no more calls, if it does not. */
  get refusal(): HustleError | undefined {
    if (this.#fault || this.#state === "open") return this.#fault;
    return new AdmissionError("closed", "The session is shut down");
  }

  invoke: Invoke = (invocation) => {
    const answer = deferred<unknown>();
    this.send({ type: "invoke", invocation, answer });
    return answer.promise as never;
  };

  snapshot(): TreeSnapshot {
    const lanes = Object.values(this.#lanes).map((lane) => lane.snapshot());
    return { sessionId: this.#context.sessionId, state: this.#state, lanes };
  }

  /**
   * Idempotent, and never fails. A call without `drain` cuts short an earlier one with it. One of many sessions
   * closes at once, and cancels when its `turn` comes.
   */
  shutdown(drain = false, turn?: Promise<void>): Promise<void> {
    const cancel = () => {
      this.send({ type: "cancel" });
      this.send({ type: "drain" });
    };
    if (drain) this.send({ type: "finish" });
    else if (this.#isAdmitting) {
      this.send({ type: "close" });
      if (turn) void turn.then(cancel);
      else cancel();
    }
    return this.#stopped.promise;
  }

  protected get address() {
    const { sessionId } = this.#context;
    return { actor: "session", id: sessionId, sessionId } as const;
  }

  protected receive(message: SupervisorMessage): void {
    switch (message.type) {
      case "invoke":
        return this.#route(message.invocation, message.answer);
      case "faulted":
        this.#fault = message.error;
        // No result could be recorded, so none is worth waiting or paying for.
        this.#tellLanes({ type: "cancel", cause: message.error });
        return this.#context.reportFault(message.error);
      case "crashed":
        this.#context.reportFault(asHustleError(message.error));
        return void this.shutdown();
      case "finish":
        if (this.#state !== "open") return;
        this.#state = "finishing";
        return this.#after(this.#supervised.idle(), { type: "finished" });
      case "finished":
        if (this.#state !== "finishing") return;
        this.send({ type: "close" });
        return this.send({ type: "drain" });
      case "close":
        if (this.#isAdmitting) this.#state = "draining";
        return this.#tellLanes(message);
      case "cancel":
      case "drain":
        return this.#tellLanes(message);
      case "drained":
        // The runs are finalized; what remains is their callers' last writes, and accepted appends.
        if (++this.#drainedLanes < Object.keys(this.#lanes).length) return;
        return this.#after(this.#supervised.flush(), { type: "flushed" });
      case "flushed":
        this.#state = "tearing_down";
        return this.#after(this.#supervised.tearDown(), { type: "torn_down" });
      case "torn_down":
        return this.#stop();
    }
  }

  /** The rig is this actor's parent, and all that it can do for a broken one is to let go of it. */
  protected escalate(error: unknown, message: SupervisorMessage): void {
    if (message.type === "invoke") message.answer.reject(asHustleError(error));
    this.#context.reportFault(asHustleError(error));
    if (this.#isAdmitting) void this.shutdown();
    else this.#stop();
  }

  get #isAdmitting(): boolean {
    return this.#state === "open" || this.#state === "finishing";
  }

  #route(invocation: Invocation, answer: Deferred<unknown>): void {
    const { spec, input, signal } = invocation;
    const { inputBytes } = spec.limits;
    if (this.#fault) return answer.reject(this.#fault);
    if (signal?.aborted) return answer.reject(aborted(signal));
    if (Buffer.byteLength(input) > inputBytes) {
      return answer.reject(
        new AdmissionError("input_too_large", `The input is larger than limits.inputBytes (${inputBytes})`),
      );
    }
    this.#lanes[spec.participation].send({ type: "admit", invocation, answer });
  }

  #tellLanes(message: Parameters<Lane["send"]>[0]): void {
    for (const lane of Object.values(this.#lanes)) lane.send(message);
  }

  #after(step: Promise<void>, message: SupervisorMessage): void {
    void step.then(() => this.send(message));
  }

  #stop(): void {
    this.#state = "stopped";
    this.#supervised.onStopped();
    this.#stopped.resolve();
  }
}
