/** A rig's methods for sessions: all of them, or one owner's. */
import { v7 as sortableId } from "uuid";
import * as is from "../definition/options.js";
import { AdmissionError } from "../errors.js";
import { deleteInactive, type DeleteInactiveOptions } from "../journal/delete-inactive.js";
import type { AuditRecord } from "../journal/records.js";
import { label, type SessionInfo, type Store } from "../journal/store.js";
import { ignore } from "../support/async.js";
import { isObject } from "../support/data.js";
import { audit, listSessions, readSession, requireOwner, type StoredSession } from "./archive.js";
import type { RigEvents } from "./events.js";
import { planFork } from "./fork.js";
import type { ResidentSessions } from "./resident-sessions.js";
import { canonicalRoot } from "./restore.js";
import { Session } from "./session.js";
import type { RigServices } from "./session-runtime.js";
import { verdicts, type StoredVerdict } from "./verdicts.js";

export interface OpenOptions {
  /** By default, a new UUID. */
  id?: string;
  /** Stored with a new session. For an existing one it must match, if it is given. `undefined` is refused. */
  owner?: string;
  /** The folder that evidence tools may read. Without one, a review has no tools. It is not stored. */
  workspace?: string;
}

export interface ForkOptions extends Omit<OpenOptions, "id"> {
  /** How many messages of the first loop's `history`, as `readSession` gives it, the fork begins with. By default, all. */
  at?: number;
}

type Owned = Pick<OpenOptions, "owner">;

/** @internal */
export interface RigParts {
  readonly services: RigServices;
  readonly residents: ResidentSessions;
  /** Reading works after shutdown too, and must then close the store again. */
  afterReading(): Promise<void>;
}

const sessionRef = is.options({ id: label });
const openShape = { owner: label.optional(), workspace: is.text(4096).optional() };
const openOptions = is.options({ id: label.optional(), ...openShape }).default({});
const forkOptions = is.options({ at: is.wholeNumber(0, 2 ** 32).optional(), ...openShape }).default({});
const ownedOptions = is.options({ owner: openShape.owner }).default({});

export class Sessions {
  readonly #rig: RigParts;
  readonly #owner: string | undefined;

  /** @internal */
  constructor(rig: RigParts, owner?: string) {
    this.#rig = rig;
    this.#owner = owner;
  }

  /**
   * Creates the session, or opens it if `id` exists, taking it over from any other process. Each call gives a
   * handle of its own, which need not be shut down.
   */
  async openSession(options?: OpenOptions): Promise<Session> {
    const { id = sortableId(), workspace } = is.parseArguments(openOptions, options);
    const request = { id, owner: this.#ownerIn(options), workspace, create: true };
    return new Session(await this.#rig.residents.open(request));
  }

  /** As `openSession`, but fails with `not_found` rather than create one. */
  async restoreSession(id: string, options?: Omit<OpenOptions, "id">): Promise<Session> {
    const { workspace } = is.parseArguments(openOptions, options);
    const request = { id: checkId(id), owner: this.#ownerIn(options), workspace, create: false };
    return new Session(await this.#rig.residents.open(request));
  }

  /** Opens a new session of the same owner, with the start of this one's conversation. This one is not disturbed. */
  async forkSession(id: string, options?: ForkOptions): Promise<Session> {
    const { at, workspace } = is.parseArguments(forkOptions, options);
    const { services, residents } = this.#rig;
    const source = {
      id: checkId(id),
      owner: this.#ownerIn(options),
      loopName: services.primers[0]!,
      at,
      tools: services.reviewer.toolRoles,
    };
    residents.requireRunning();
    if (workspace) await canonicalRoot(workspace);
    const { owner, records } = await planFork(this.#store, source).finally(() => this.#rig.afterReading());
    const forkId = sortableId();
    try {
      const head = await this.#store.open(forkId, { create: true, owner });
      await this.#store.append(forkId, head!.epoch, 0, records);
      return new Session(await residents.open({ id: forkId, workspace, create: false }));
    } catch (error) {
      await this.#store.delete(forkId).catch(ignore);
      throw error;
    } finally {
      await this.#rig.afterReading();
    }
  }

  /** Erases the session, and stops any process that has it open. A missing session is no error. */
  async deleteSession(id: string, options?: Owned): Promise<void> {
    const owner = this.#onlyOwnerIn(options);
    const check = async () => requireOwner(await this.#store.describe(id), owner);
    await this.#rig.residents.delete(checkId(id), owner === undefined ? undefined : check);
  }

  /** Erases the sessions that nothing was stored in since that time. Resolves to how many. */
  async deleteSessions(options: DeleteInactiveOptions): Promise<number> {
    const { residents } = this.#rig;
    residents.requireRunning();
    const endings = new Set<Promise<unknown>>();
    try {
      return await deleteInactive(this.#store, { ...options, owner: this.#ownerIn(options) }, (id) => {
        const ending: Promise<unknown> = residents.endIfLost(id).then(() => endings.delete(ending));
        endings.add(ending);
      });
    } finally {
      await Promise.all(endings);
    }
  }

  /** This and the other readers disturb no open session, and work after shutdown too. */
  async readSession(id: string, options?: Owned): Promise<StoredSession> {
    try {
      return await readSession(this.#store, checkId(id), this.#onlyOwnerIn(options));
    } finally {
      await this.#rig.afterReading();
    }
  }

  /** In the order of their ids, which for generated ids is the order of their creation. */
  listSessions(options?: Owned): AsyncIterable<SessionInfo> {
    return this.#reading(() => listSessions(this.#store, this.#onlyOwnerIn(options)));
  }

  /** A session's audit records, oldest first. Match them up by `runId`. */
  audit(id: string, options?: Owned): AsyncIterable<AuditRecord> {
    return this.#reading(() => audit(this.#store, checkId(id), this.#onlyOwnerIn(options)));
  }

  /** A session's verdicts, oldest first, each with the person's answer if there was one. */
  verdicts(id: string, options?: Owned): AsyncIterable<StoredVerdict> {
    return this.#reading(() => verdicts(this.#store, checkId(id), this.#onlyOwnerIn(options)));
  }

  /** Hears the events of all these sessions in this process. Returns a function that removes the listener. */
  on<Name extends keyof RigEvents>(event: Name, listener: (event: RigEvents[Name]) => unknown): () => void {
    return this.#rig.services.listeners.add(event, listener, this.#owner);
  }

  get #store(): Store {
    return this.#rig.services.store;
  }

  async *#reading<Item>(read: () => AsyncIterable<Item>): AsyncGenerator<Item> {
    try {
      yield* read();
    } finally {
      await this.#rig.afterReading();
    }
  }

  #onlyOwnerIn(options: Owned | undefined): string | undefined {
    is.parseArguments(ownedOptions, options);
    return this.#ownerIn(options);
  }

  /** A login lookup that failed gives `owner: undefined`, which must not mean "anyone's". */
  #ownerIn(options: { owner?: string } | undefined): string | undefined {
    if (!isObject(options) || !("owner" in options)) return this.#owner;
    const { owner } = options;
    if (owner === undefined) {
      throw new AdmissionError("invalid_input", "owner is undefined; give one, or leave the option out");
    }
    if (this.#owner !== undefined && owner !== this.#owner) {
      throw new AdmissionError("invalid_input", "owner is not the one that was given to forOwner()");
    }
    return owner;
  }
}

function checkId(id: string): string {
  return is.parseArguments(sessionRef, { id }).id;
}
