/** The inside of an open session. It puts the journal, the supervisor and the loops together, and decides nothing. */
import type { RunContext } from "../actors/run-protocol.js";
import type { Participation } from "../definition/hustle.js";
import type { HustleError } from "../errors.js";
import type { EvidencePool } from "../evidence/pool.js";
import type { FacilitySession } from "../facilities/facility.js";
import type { Reviewer } from "../facilities/review/review.js";
import { Titler } from "../facilities/title/title.js";
import type { Throttles } from "../inference/throttles.js";
import type { AuditRecord, HustleStarted, JournalRecord } from "../journal/records.js";
import { loadWholeHistory, readHistory } from "../journal/replay.js";
import { JournalWriter } from "../journal/writer.js";
import type { LaneOptions } from "../lanes/lane.js";
import { ignore, type Turnstile } from "../support/async.js";
import { Activity } from "./activity.js";
import { CloseHooks } from "./close-hooks.js";
import { Events, type Listeners, type SessionEvents } from "./events.js";
import { Loops } from "./loops.js";
import type { Restored } from "./restore.js";
import type { RigSettings } from "./rig-options.js";
import { Supervisor } from "./supervisor.js";

/** What a rig shares among its sessions. */
export interface RigServices extends RigSettings {
  readonly lanes: Record<Participation, LaneOptions>;
  readonly pool: EvidencePool;
  readonly throttles: Throttles;
  readonly turnstile: Turnstile;
  readonly reviewer: Reviewer;
  readonly listeners: Listeners;
}

export class SessionRuntime {
  readonly id: string;
  readonly owner: string | undefined;
  /** A session that was opened without one adopts the first that is given. */
  workspace: string | undefined;
  readonly interrupted: readonly HustleStarted[];
  /** How many handles have not been shut down. Those that were dropped still count. */
  holds = 0;
  readonly events: Events;
  readonly closeHooks: CloseHooks;
  readonly activity = new Activity();
  readonly journal: JournalWriter;
  readonly supervisor: Supervisor;
  readonly loops: Loops;
  readonly reviewer: Reviewer;
  /** The session as its facilities know it. */
  readonly scope: FacilitySession<SessionEvents>;
  /** Whether the rig itself is deleting the session, or finding out that it is lost. */
  expectsLoss = false;

  constructor(rig: RigServices, { state, epoch, owner, workspace }: Restored, onStopped: () => void) {
    this.id = state.sessionId;
    this.owner = owner;
    this.workspace = workspace;
    this.interrupted = Object.freeze(state.unmatchedStarts);
    this.reviewer = rig.reviewer;
    this.events = new Events({ sessionId: this.id, owner }, rig.listeners);
    this.closeHooks = new CloseHooks(this.id, rig.hustleLimits.finalizationTimeoutMs);
    this.journal = new JournalWriter(rig.store, epoch, state, (error) =>
      this.supervisor.send({ type: "faulted", error }),
    );
    const currentWorkspace = () => this.workspace;
    const context: RunContext = {
      workspace: currentWorkspace,
      reportFault: this.#reportFault,
      sessionId: this.id,
      tenant: owner === undefined ? `session ${this.id}` : `owner ${owner}`,
      pool: rig.pool,
      throttles: rig.throttles,
      limits: rig.hustleLimits,
      record: (record, beside) => this.#audit(record, beside),
    };
    this.supervisor = new Supervisor(rig.lanes, context, {
      idle: () => this.activity.idle(),
      flush: () => this.activity.idle().then(() => this.journal.flushed().catch(ignore)),
      tearDown: () => this.closeHooks.callAll(this.#reportFault),
      onStopped,
    });
    this.scope = {
      workspace: currentWorkspace,
      reportFault: this.#reportFault,
      state,
      owner,
      specs: rig.specs,
      takeTurn: rig.turnstile,
      invoke: this.supervisor.invoke,
      write: (records) => this.journal.write(records),
      emit: (name, event) => this.events.emit(name, event),
    };
    // The store is read by id, and by now that id may be another session's, or nobody's.
    const ownJournal = {
      read: (id: string, seq: number) => rig.store.read(id, seq).finally(() => this.journal.write([])),
    };
    const titler = new Titler(this.scope);
    this.loops = new Loops(rig, {
      scope: this.scope,
      journal: this.journal,
      activity: this.activity,
      compaction: rig.compaction,
      closeHooks: this.closeHooks,
      refusal: () => this.supervisor.refusal,
      loadWholeHistory: (loopId) => loadWholeHistory(ownJournal, state, loopId),
      readHistory: (loopId, known) => readHistory(ownJournal, state, loopId, known),
      onMessages: (loop) => titler.consider(loop),
    });
  }

  /** Faults the session if it has been taken over or deleted. An empty write stores nothing, but is fenced like any. */
  async checkEpoch(): Promise<void> {
    if (this.supervisor.refusal) return;
    this.expectsLoss = true;
    await this.journal.write([]).catch(ignore);
    this.expectsLoss = this.journal.fault?.reason === "fenced";
  }

  /** A loss that the rig expected is routine on a server, so only the session's own listeners hear of it. */
  readonly #reportFault = (error: HustleError): void => {
    if (this.expectsLoss && error.reason === "fenced") this.events.emitToHolders("fault", error);
    else this.events.emit("fault", error);
  };

  async #audit(record: AuditRecord, beside: readonly JournalRecord[] = []): Promise<void> {
    await this.journal.write([record, ...beside]);
    if (record.type === "HustleStarted" || !record.model || !record.usage) return;
    const { loopId, descriptor, model, usage } = record;
    this.events.emit("usage", { loopId, hustle: descriptor.name, model, usage });
  }
}
