/**
 * The session supervisor. It owns the lanes, the loops and the journal writer, and it runs the shutdown:
 *
 *   open ─▶ (finishing) ─close, cancel, drain─▶ draining ─flushed─▶ tearing_down ─▶ stopped
 *
 * `finishing` is the wait of `shutdown({ drain: true })` for the calls that were accepted before it. Every
 * run, write and hook has a deadline of its own, so each state ends.
 */
import { Actor } from "../actors/actor.js";
import type { Invocation, Invoke } from "../actors/invocation.js";
import type { RunContext } from "../actors/run-protocol.js";
import type { Participation } from "../definition/hustle.js";
import { aborted, AdmissionError, asHustleError, type HustleError, type StoreError } from "../errors.js";
import type { EvidencePool } from "../evidence/pool.js";
import type { FacilitySession } from "../facilities/facility.js";
import type { Reviewer } from "../facilities/review/review.js";
import type { AuditRecord, JournalRecord } from "../journal/records.js";
import type { SessionState } from "../journal/session-state.js";
import { JournalWriter } from "../journal/writer.js";
import { Lane, type LaneOptions, type LaneReport, type LaneSnapshot } from "../lanes/lane.js";
import { deferred, ignore, type Deferred } from "../support/async.js";
import { Activity } from "./activity.js";
import type { Events, SessionEvents } from "./events.js";
import type { LoopRuntime } from "./loop-runtime.js";
import type { RigSettings } from "./rig-options.js";
import { Session } from "./session.js";

type SupervisorMessage =
  | { type: "invoke"; invocation: Invocation; answer: Deferred<unknown> }
  | { type: "faulted"; error: StoreError }
  | { type: "finish" }
  | { type: "close" }
  | { type: "cancel" }
  | { type: "drain" }
  | { type: "flushed" }
  | { type: "torn_down" }
  | LaneReport;

/** What a rig shares among its sessions. */
export interface RigServices extends RigSettings {
  readonly lanes: Record<Participation, LaneOptions>;
  readonly pool: EvidencePool | undefined;
  readonly reviewer: Reviewer;
  onStopped(supervisor: Supervisor): void;
}

export interface Restored {
  readonly state: SessionState;
  readonly epoch: number;
  readonly owner: string | undefined;
  readonly workspace: string | undefined;
}

export interface TreeSnapshot {
  readonly sessionId: string;
  readonly state: "open" | "finishing" | "draining" | "tearing_down" | "stopped";
  readonly lanes: LaneSnapshot[];
}

export class Supervisor
  extends Actor<SupervisorMessage>
  implements RunContext, FacilitySession<SessionEvents>
{
  readonly rig: RigServices;
  readonly owner: string | undefined;
  readonly workspace: string | undefined;
  readonly journal: JournalWriter;
  readonly loops: LoopRuntime[] = [];
  readonly activity = new Activity();
  readonly handle: Session;
  events: Events | undefined;
  hasBegunTitle = false;
  #phase: TreeSnapshot["state"] = "open";
  readonly #lanes: [blocking: Lane, background: Lane];
  #drainedLanes = 0;
  #stopped: Deferred<void> | undefined;

  constructor(rig: RigServices, { state, epoch, owner, workspace }: Restored) {
    super();
    this.rig = rig;
    this.owner = owner;
    this.workspace = workspace;
    this.journal = new JournalWriter(rig.store, epoch, state, this);
    this.#lanes = [new Lane(rig.lanes.blocking, this, this), new Lane(rig.lanes.background, this, this)];
    this.handle = new Session(this);
  }

  get state(): SessionState {
    return this.journal.state;
  }

  get sessionId(): string {
    return this.state.sessionId;
  }

  get specs() {
    return this.rig.specs;
  }

  get limits() {
    return this.rig.hustleLimits;
  }

  get pool() {
    return this.rig.pool;
  }

  /** Why the session takes no more calls, if it does not. */
  get refusal(): HustleError | undefined {
    return (
      this.journal.fault ??
      (this.#phase === "open" ? undefined : new AdmissionError("closed", "The session is shut down"))
    );
  }

  invoke: Invoke = (invocation) => {
    const answer = deferred<unknown>();
    this.send({ type: "invoke", invocation, answer });
    return answer.promise as never;
  };

  write(records: readonly JournalRecord[]): Promise<void> {
    return this.journal.write(records);
  }

  record(record: AuditRecord): Promise<void> {
    const written = this.journal.write([record]);
    if (this.events && record.type !== "HustleStarted" && record.model && record.usage) {
      const { loopId, descriptor, model, usage } = record;
      written.then(() => this.emit("usage", { loopId, hustle: descriptor.name, model, usage }), ignore);
    }
    return written;
  }

  emit<Name extends keyof SessionEvents>(name: Name, event: SessionEvents[Name]): void {
    this.events?.emit(name, event);
  }

  reportFault(error: HustleError): void {
    this.emit("fault", error);
  }

  snapshot(): TreeSnapshot {
    return {
      sessionId: this.sessionId,
      state: this.#phase,
      lanes: this.#lanes.map((lane) => lane.snapshot()),
    };
  }

  /** Idempotent, and never fails. A call without `drain` cuts short an earlier one with it. */
  shutdown(drain = false): Promise<void> {
    this.#stopped ??= deferred();
    if (drain) this.send({ type: "finish" });
    else if (this.#phase === "open" || this.#phase === "finishing") {
      this.send({ type: "close" });
      this.send({ type: "cancel" });
      this.send({ type: "drain" });
    }
    return this.#stopped.promise;
  }

  protected get address() {
    return { actor: "session", id: this.sessionId, sessionId: this.sessionId } as const;
  }

  protected receive(message: SupervisorMessage): void {
    switch (message.type) {
      case "invoke":
        return this.#route(message.invocation, message.answer);
      case "faulted":
        // No result could be recorded, so none is worth waiting or paying for.
        this.#tellLanes({ type: "cancel", cause: message.error });
        return this.reportFault(message.error);
      case "crashed":
        this.reportFault(asHustleError(message.error));
        return void this.shutdown();
      case "finish":
        if (this.#phase === "open") void this.#finish();
        return;
      case "close":
        if (this.#phase === "open" || this.#phase === "finishing") this.#phase = "draining";
        return this.#tellLanes(message);
      case "cancel":
      case "drain":
        return this.#tellLanes(message);
      case "drained":
        if (++this.#drainedLanes === this.#lanes.length) void this.#flush();
        return;
      case "flushed":
        return void this.#tearDown();
      case "torn_down":
        return this.#stop();
    }
  }

  /** The rig is this actor's parent, and all that it can do for a broken one is to let go of it. */
  protected escalate(error: unknown, message: SupervisorMessage): void {
    if (message.type === "invoke") message.answer.reject(asHustleError(error));
    this.reportFault(asHustleError(error));
    if (this.#phase === "open") void this.shutdown();
    else this.#stop();
  }

  #route(invocation: Invocation, answer: Deferred<unknown>): void {
    const { spec, input, signal } = invocation;
    const { inputBytes } = spec.limits;
    if (this.journal.fault) return answer.reject(this.journal.fault);
    if (signal?.aborted) return answer.reject(aborted(signal));
    if (input.length * 3 > inputBytes && Buffer.byteLength(input) > inputBytes) {
      return answer.reject(
        new AdmissionError("input_too_large", `The input is larger than limits.inputBytes (${inputBytes})`),
      );
    }
    this.#lanes[spec.participation === "blocking" ? 0 : 1].send({ type: "admit", invocation, answer });
  }

  #tellLanes(message: Parameters<Lane["send"]>[0]): void {
    for (const lane of this.#lanes) lane.send(message);
  }

  async #finish(): Promise<void> {
    this.#phase = "finishing";
    await this.activity.settled;
    if (this.#phase !== "finishing") return;
    this.send({ type: "close" });
    this.send({ type: "drain" });
  }

  /** The runs are finalized; what remains is their callers' last writes, and accepted appends. */
  async #flush(): Promise<void> {
    await this.activity.settled;
    await this.journal.pending?.catch(ignore);
    this.send({ type: "flushed" });
  }

  async #tearDown(): Promise<void> {
    this.#phase = "tearing_down";
    await Promise.all(this.loops.flatMap((loop) => loop.tearDown() ?? []));
    this.send({ type: "torn_down" });
  }

  #stop(): void {
    this.#phase = "stopped";
    this.rig.onStopped(this);
    this.#stopped?.resolve();
  }
}
