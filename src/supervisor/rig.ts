import { v7 as sortableId } from "uuid";
import { z } from "zod";
import * as is from "../definition/options.js";
import { AdmissionError } from "../errors.js";
import { EvidencePool } from "../evidence/pool.js";
import { Reviewer } from "../facilities/review/review.js";
import { boundedStore } from "../journal/bounded-store.js";
import type { AuditRecord } from "../journal/records.js";
import { fenced, type SessionInfo } from "../journal/store.js";
import { RigCapacity } from "../lanes/rig-capacity.js";
import { ignore, within } from "../support/async.js";
import { audit, listSessions, readSession, type StoredSession } from "./archive.js";
import { canonicalRoot, restore, wrongOwner, type OpenRequest } from "./restore.js";
import { parseRigOptions, type RigOptions } from "./rig-options.js";
import { Session, shutdownOptions, type ShutdownOptions } from "./session.js";
import { SessionRuntime, type RigServices } from "./session-runtime.js";

export interface OpenOptions {
  /** By default, a new UUID. */
  id?: string;
  /** Stored with a new session. For an existing one it must match, if it is given. */
  owner?: string;
  /** The folder that evidence tools may read. Without one, a review has no tools. It is not stored. */
  workspace?: string;
}

/** What every store keeps unchanged as a key. */
const label = z
  .string()
  .regex(/^[^\p{Cc}\p{Cs}]{1,256}$/u, "must be 1 to 256 characters, with no control characters");
const sessionRef = is.options({ id: label });
const openOptions = is
  .options({ id: label.optional(), owner: label.optional(), workspace: is.text(4096).optional() })
  .default({});
const listOptions = is.options({ owner: label.optional() }).default({});

export function defineRig(options: RigOptions): Rig {
  return new Rig(options);
}

/** The root of the tree. It owns the store and the evidence workers, and starts neither until it must. */
export class Rig {
  readonly #services: RigServices;
  readonly #open = new Map<string, { runtime: SessionRuntime; handle: Session }>();
  /** The latest opening or deletion of each id. They take turns, so that the rig never fences itself. */
  readonly #turns = new Map<string, Promise<unknown>>();
  #stopped: Promise<void> | undefined;
  #isTornDown = false;

  /** @internal */
  constructor(options: RigOptions) {
    const settings = parseRigOptions(options);
    const { hustleLimits: limits } = settings;
    const specs = [...settings.specs.values()];
    const capacity = new RigCapacity(limits.rigConcurrent);
    const pool = new EvidencePool(specs, settings.evidence, limits.workerDrainTimeoutMs);
    this.#services = {
      ...settings,
      store: boundedStore(settings.store, limits.auditTimeoutMs),
      lanes: {
        blocking: {
          name: "blocking",
          concurrent: limits.blockingConcurrent,
          queued: limits.blockingQueued,
          capacity,
        },
        background: {
          name: "background",
          concurrent: limits.backgroundConcurrent,
          queued: limits.backgroundQueued,
          capacity,
        },
      },
      pool,
      reviewer: new Reviewer(settings.review, pool),
    };
  }

  /** Creates the session, or restores it if `id` exists. One that is open and well in this rig is returned as it is. */
  async openSession(options?: OpenOptions): Promise<Session> {
    const { id = sortableId(), owner, workspace } = is.parseArguments(openOptions, options);
    return this.#inTurn(id, () => this.#openSession({ id, owner, workspace, create: true }));
  }

  /** As `openSession`, but fails with `not_found` rather than create one. */
  async restoreSession(id: string, options?: Omit<OpenOptions, "id">): Promise<Session> {
    const { owner, workspace } = is.parseArguments(openOptions, options);
    return this.#inTurn(checkId(id), () => this.#openSession({ id, owner, workspace, create: false }));
  }

  /** Erases the session, and fences its writer wherever that is. A missing session is no error. */
  async deleteSession(id: string): Promise<void> {
    await this.#inTurn(checkId(id), async () => {
      await this.#services.store.delete(id);
      const { runtime, handle } = this.#open.get(id) ?? {};
      runtime?.journal.fail(fenced(id, "deleted"));
      await handle?.shutdown();
    });
  }

  /** This and the next two fence no writer, and work after shutdown too. */
  async readSession(id: string): Promise<StoredSession> {
    try {
      return await readSession(this.#services.store, checkId(id));
    } finally {
      await this.#releaseStoreIfStopped();
    }
  }

  /** In the order of their ids, which for generated ids is the order of their creation. */
  async *listSessions(options?: { owner?: string }): AsyncIterable<SessionInfo> {
    try {
      yield* listSessions(this.#services.store, is.parseArguments(listOptions, options).owner);
    } finally {
      await this.#releaseStoreIfStopped();
    }
  }

  /** A session's audit records, oldest first. Match them up by `runId`. */
  async *audit(id: string): AsyncIterable<AuditRecord> {
    try {
      yield* audit(this.#services.store, checkId(id));
    } finally {
      await this.#releaseStoreIfStopped();
    }
  }

  /** Shuts every session down, and only then the workers and the store. It always ends, and may be called again. */
  async shutdown(options?: ShutdownOptions): Promise<void> {
    const { drain } = is.parseArguments(shutdownOptions, options);
    const sessions = [...this.#open.values()].map(({ handle }) => handle.shutdown({ drain }));
    await (this.#stopped ??= this.#tearDownAfter(sessions));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.shutdown();
  }

  #requireRunning(): void {
    if (this.#stopped) throw new AdmissionError("closed", "The rig is shut down");
  }

  async #inTurn<T>(id: string, step: () => Promise<T>): Promise<T> {
    this.#requireRunning();
    const turn = this.#turns.get(id)?.then(step, step) ?? step();
    this.#turns.set(id, turn);
    try {
      return await turn;
    } finally {
      if (this.#turns.get(id) === turn) this.#turns.delete(id);
    }
  }

  async #openSession(request: OpenRequest): Promise<Session> {
    const { id, owner, workspace } = request;
    const { runtime: current, handle } = this.#open.get(id) ?? {};
    if (current && handle && !current.supervisor.refusal) {
      if (owner !== undefined && owner !== current.owner) throw wrongOwner(id);
      const root = workspace && (await canonicalRoot(workspace));
      // Reviews would go on judging by the other folder.
      if (root && (current.workspace ??= root) !== root) {
        throw new AdmissionError(
          "invalid_input",
          `Session ${id} is open on another workspace; shut it down first`,
        );
      }
      return handle;
    }
    // One that is faulted or on its way out makes room for a fresh restore.
    await current?.supervisor.shutdown(true);
    this.#requireRunning();
    const restored = await restore(this.#services.store, request);
    this.#requireRunning();
    const runtime = new SessionRuntime(this.#services, restored, () => this.#open.delete(id));
    const session = new Session(runtime);
    this.#open.set(id, { runtime, handle: session });
    try {
      await runtime.loops.start();
    } catch (error) {
      await session.shutdown();
      throw error;
    }
    return session;
  }

  async #tearDownAfter(sessions: Promise<void>[]): Promise<void> {
    const { pool, store, hustleLimits: limits } = this.#services;
    const atMost = (ms: number, work: Promise<unknown>) =>
      within(ms, work, () => new Error("late")).catch(ignore);
    await Promise.all(sessions);
    await atMost(limits.auditTimeoutMs, Promise.allSettled(this.#turns.values()));
    this.#isTornDown = true;
    // All that was acknowledged is durable, so nothing that fails from here on can be a loss.
    await Promise.all([atMost(limits.workerDrainTimeoutMs, pool.close()), store.close().catch(ignore)]);
  }

  async #releaseStoreIfStopped(): Promise<void> {
    if (this.#isTornDown) await this.#services.store.close().catch(ignore);
  }
}

function checkId(id: string): string {
  return is.parseArguments(sessionRef, { id }).id;
}
