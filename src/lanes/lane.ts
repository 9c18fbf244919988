/**
 * The lane actor. It owns at most `concurrent + queued` runs, and lets them work in the order in which it
 * admitted them, `concurrent` at a time. A run keeps its place and its turn until it has been finalized.
 */
import { Actor } from "../actors/actor.js";
import type { Invocation } from "../actors/invocation.js";
import type { RunContext, RunState } from "../actors/run-protocol.js";
import { Run, type RunReport } from "../actors/run.js";
import type { Participation } from "../definition/hustle.js";
import { AdmissionError, asHustleError } from "../errors.js";
import type { Deferred } from "../support/async.js";
import type { RigCapacity } from "./rig-capacity.js";

type LaneMessage =
  | { type: "admit"; invocation: Invocation; answer: Deferred<unknown> }
  | { type: "granted" }
  | { type: "close" }
  | { type: "cancel"; cause?: unknown }
  | { type: "drain" }
  | RunReport;

export type LaneReport = { type: "drained"; lane: Lane } | { type: "crashed"; error: unknown };

export interface LaneOptions {
  readonly name: Participation;
  readonly concurrent: number;
  readonly queued: number;
  readonly capacity: RigCapacity;
}

export interface LaneSnapshot {
  readonly name: Participation;
  readonly state: "open" | "closed" | "draining" | "drained";
  readonly runs: { readonly runId: string; readonly hustle: string; readonly state: RunState }[];
}

export class Lane extends Actor<LaneMessage> {
  readonly #options: LaneOptions;
  readonly #context: RunContext;
  readonly #supervisor: { send(report: LaneReport): void };
  #state: LaneSnapshot["state"] = "open";
  /** Every owned run, and whether it holds a turn. */
  readonly #runs = new Map<Run, boolean>();
  readonly #ready: Run[] = [];
  /** Turns that are held, and turns that the rig has yet to grant. */
  #working = 0;
  #requested = 0;

  constructor(options: LaneOptions, context: RunContext, supervisor: { send(report: LaneReport): void }) {
    super();
    this.#options = options;
    this.#context = context;
    this.#supervisor = supervisor;
  }

  get name(): Participation {
    return this.#options.name;
  }

  get tenant(): string {
    return this.#context.tenant;
  }

  snapshot(): LaneSnapshot {
    const runs = [...this.#runs.keys()].map(({ id, invocation, state }) => ({
      runId: id,
      hustle: invocation.spec.name,
      state,
    }));
    return { name: this.name, state: this.#state, runs };
  }

  protected get address() {
    return { actor: "lane", id: this.name, sessionId: this.#context.sessionId } as const;
  }

  protected receive(message: LaneMessage): void {
    switch (message.type) {
      case "admit":
        this.#admit(message.invocation, message.answer);
        break;
      case "ready":
        this.#ready.push(message.run);
        break;
      case "granted":
        this.#giveTurn();
        break;
      case "released":
        this.#release(message.run);
        break;
      case "crashed":
        message.run.send({ type: "settle", cause: message.error });
        break;
      case "close":
        if (this.#state === "open") this.#state = "closed";
        break;
      case "cancel":
        for (const run of this.#runs.keys()) {
          run.send({ type: "cancel", reason: "canceled", cause: message.cause });
        }
        break;
      case "drain":
        if (this.#state === "closed") this.#state = "draining";
        break;
    }
    this.#requestTurns();
    if (this.#state === "draining" && this.#runs.size === 0) {
      this.#state = "drained";
      this.#supervisor.send({ type: "drained", lane: this });
    }
  }

  protected escalate(error: unknown, message: LaneMessage): void {
    if (message.type === "admit") message.answer.reject(asHustleError(error));
    this.#supervisor.send({ type: "crashed", error });
  }

  #admit(invocation: Invocation, answer: Deferred<unknown>): void {
    const { name, concurrent, queued } = this.#options;
    if (this.#state !== "open") {
      return answer.reject(new AdmissionError("closed", "The session is shut down"));
    }
    if (this.#runs.size >= concurrent + queued) {
      const advice = `The ${name} lane is full (${concurrent} running, ${queued} queued); see hustleLimits.${name}Queued`;
      return answer.reject(new AdmissionError("full", advice));
    }
    const run = new Run(invocation, answer, this.#context, this);
    this.#runs.set(run, false);
    run.send({ type: "start" });
  }

  #requestTurns(): void {
    const { concurrent, capacity } = this.#options;
    while (this.#requested < this.#ready.length && this.#working + this.#requested < concurrent) {
      this.#requested++;
      capacity.request(this);
    }
  }

  #giveTurn(): void {
    this.#requested--;
    const run = this.#ready.shift();
    if (!run) return this.#options.capacity.release();
    this.#working++;
    this.#runs.set(run, true);
    run.send({ type: "turn" });
  }

  #release(run: Run): void {
    const heldTurn = this.#runs.get(run);
    this.#runs.delete(run);
    if (heldTurn) {
      this.#working--;
      this.#options.capacity.release();
    } else if (this.#ready.includes(run)) this.#ready.splice(this.#ready.indexOf(run), 1);
  }
}
