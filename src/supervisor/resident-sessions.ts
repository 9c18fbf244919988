/**
 * The sessions that a rig has in memory: at most one runtime for each id.
 *
 * They are held weakly. A handle keeps its session, and so does work under way, since every run and write has a
 * timer that refers to it. One that has neither, and was not opened recently, is left to the garbage collector. So
 * a handle never has to be woken, and only `open` ever takes a session from another process.
 */
import { AdmissionError, type HustleError } from "../errors.js";
import { fenced } from "../journal/store.js";
import { turnstile } from "../support/async.js";
import { wrongOwner } from "./archive.js";
import type { CloseHooks } from "./close-hooks.js";
import { Events, type SessionRef } from "./events.js";
import { Hold } from "./hold.js";
import { canonicalRoot, restore, type OpenRequest } from "./restore.js";
import { SessionRuntime, type RigServices } from "./session-runtime.js";

/** Nothing in here may lead to the runtime but `runtime`. */
interface Resident extends SessionRef {
  readonly runtime: WeakRef<SessionRuntime>;
  readonly closeHooks: CloseHooks;
}

export class ResidentSessions {
  readonly #services: RigServices;
  readonly #byId = new Map<string, Resident>();
  /** Those that were opened last, oldest first. They alone are held strongly. */
  readonly #recent = new Set<SessionRuntime>();
  readonly #collected = new FinalizationRegistry<Resident>((resident) => void this.#end(resident));
  /** The latest opening or deletion of each id. They take turns, so that the rig never fences itself. */
  readonly #turns = new Map<string, Promise<unknown>>();
  #isClosed = false;

  constructor(services: RigServices) {
    this.#services = services;
  }

  requireRunning(): void {
    if (this.#isClosed) throw new AdmissionError("closed", "The rig is shut down");
  }

  open(request: OpenRequest): Promise<Hold> {
    return this.#inTurn(request.id, async () => {
      // Checked first, so that a mistake here fences nobody.
      const workspace = request.workspace && (await canonicalRoot(request.workspace));
      const current = this.#byId.get(request.id)?.runtime.deref();
      await current?.checkEpoch();
      const isWell = current && !current.supervisor.refusal;
      return isWell
        ? this.#join(current, request.owner, workspace)
        : this.#restore({ ...request, workspace });
    });
  }

  /** `check` runs in the same turn, and may refuse by throwing. */
  delete(id: string, check?: () => Promise<unknown>): Promise<void> {
    return this.#inTurn(id, async () => {
      await check?.();
      const resident = this.#byId.get(id);
      const runtime = resident?.runtime.deref();
      if (runtime) runtime.expectsLoss = true;
      await this.#services.store.delete(id);
      runtime?.journal.fail(fenced(id, "deleted"));
      await this.#end(resident);
    });
  }

  /** For a session that was deleted out of turn, and so may have been made again since. */
  async endIfLost(id: string): Promise<void> {
    const resident = this.#byId.get(id);
    const runtime = resident?.runtime.deref();
    await runtime?.checkEpoch();
    if (!runtime || runtime.supervisor.refusal) await this.#end(resident);
  }

  /** Admits no more, and shuts every session down. */
  async shutdown(drain: boolean | undefined): Promise<void> {
    this.#isClosed = true;
    const turn = turnstile();
    await Promise.all([...this.#byId.values()].map((resident) => this.#end(resident, drain, turn())));
  }

  /** Settles with the openings and deletions that are under way. */
  settled(): Promise<unknown> {
    return Promise.allSettled(this.#turns.values());
  }

  async #inTurn<T>(id: string, step: () => Promise<T>): Promise<T> {
    this.requireRunning();
    const turn = this.#turns.get(id)?.then(step, step) ?? step();
    this.#turns.set(id, turn);
    try {
      return await turn;
    } finally {
      if (this.#turns.get(id) === turn) this.#turns.delete(id);
    }
  }

  #join(runtime: SessionRuntime, owner: string | undefined, workspace: string | undefined): Hold {
    if (owner !== undefined && owner !== runtime.owner) throw wrongOwner(runtime.id);
    // Reviews would go on judging by the other folder.
    if (workspace && (runtime.workspace ??= workspace) !== workspace) {
      const advice = `Session ${runtime.id} is open on another workspace; shut down each of its handles first`;
      throw new AdmissionError("invalid_input", advice);
    }
    this.#keep(runtime);
    return new Hold(runtime);
  }

  async #restore(request: OpenRequest): Promise<Hold> {
    // One that is faulted, collected or on its way out must have called its `onClose` before the next begins.
    await this.#end(this.#byId.get(request.id), true);
    this.requireRunning();
    const restored = await restore(this.#services.store, request, this.#services.reviewer.toolRoles);
    this.requireRunning();
    const runtime: SessionRuntime = new SessionRuntime(this.#services, restored, () => {
      this.#recent.delete(runtime);
      this.#forget(resident);
    });
    const { id: sessionId, owner, closeHooks } = runtime;
    const resident: Resident = { sessionId, owner, closeHooks, runtime: new WeakRef(runtime) };
    this.#byId.set(sessionId, resident);
    this.#collected.register(runtime, resident);
    this.#keep(runtime);
    try {
      await runtime.activity.track(runtime.loops.start());
    } catch (error) {
      await runtime.supervisor.shutdown();
      throw error;
    }
    return new Hold(runtime);
  }

  #keep(runtime: SessionRuntime): void {
    const recent = this.#recent;
    recent.delete(runtime);
    recent.add(runtime);
    if (recent.size > this.#services.idleSessions) recent.delete(recent.values().next().value!);
  }

  /** Never fails. All that a collected session still needs is its `onClose`. */
  async #end(resident: Resident | undefined, drain?: boolean, turn?: Promise<void>): Promise<void> {
    if (!resident) return;
    const runtime = resident.runtime.deref();
    if (runtime) return runtime.supervisor.shutdown(drain, turn);
    const report = (error: HustleError) =>
      new Events(resident, this.#services.listeners).emit("fault", error);
    await resident.closeHooks.callAll(report);
    this.#forget(resident);
  }

  #forget(resident: Resident): void {
    if (this.#byId.get(resident.sessionId) === resident) this.#byId.delete(resident.sessionId);
  }
}
