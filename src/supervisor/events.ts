import { AdmissionError, FaultError, messageOf, type HustleError } from "../errors.js";
import type { CompactionEvents } from "../facilities/compaction/compact.js";
import type { ReviewEvents } from "../facilities/review/review.js";
import type { TitleEvents } from "../facilities/title/title.js";
import type { ModelKey } from "../inference/model.js";
import type { Usage } from "../inference/usage.js";

export interface SessionEvents extends CompactionEvents, ReviewEvents, TitleEvents {
  /** What one run spent, whether it succeeded or not. */
  usage: { loopId: string; hustle: string; model: ModelKey; usage: Usage };
  /** Something failed that no caller was waiting for. */
  fault: HustleError;
}

export interface SessionRef {
  readonly sessionId: string;
  readonly owner: string | undefined;
}

export type RigEvents = { [Name in keyof SessionEvents]: SessionEvents[Name] & SessionRef };

export type Listener<Name extends keyof SessionEvents> = (event: SessionEvents[Name]) => unknown;

interface Subscription {
  readonly name: keyof SessionEvents;
  readonly listener: Listener<never>;
  /** If given, it hears only of this owner's sessions. */
  readonly owner: string | undefined;
}

const NAMES = [
  "compacting",
  "compacted",
  "compactionEnded",
  "reviewed",
  "title",
  "usage",
  "fault",
] satisfies (keyof SessionEvents)[];

export class Listeners {
  #subscriptions: Set<Subscription> | undefined;

  add(name: keyof SessionEvents, listener: Listener<never>, owner?: string): () => void {
    if (!NAMES.includes(name) || typeof listener !== "function") {
      throw new AdmissionError("invalid_input", `on() takes a listener for one of: ${NAMES.join(", ")}`);
    }
    const subscription = { name, listener, owner };
    (this.#subscriptions ??= new Set()).add(subscription);
    return () => void this.#subscriptions?.delete(subscription);
  }

  of(name: keyof SessionEvents, { owner }: SessionRef): Listener<never>[] {
    return [...(this.#subscriptions ?? [])]
      .filter((each) => each.name === name && (each.owner === undefined || each.owner === owner))
      .map(({ listener }) => listener);
  }
}

/** One session's events. Unlike `EventEmitter`, it lets no listener's failure reach the code that emits, or the process. */
export class Events {
  readonly #session: SessionRef;
  readonly #own = new Listeners();
  readonly #ofRig: Listeners;

  constructor({ sessionId, owner }: SessionRef, ofRig: Listeners) {
    this.#session = { sessionId, owner };
    this.#ofRig = ofRig;
  }

  on<Name extends keyof SessionEvents>(name: Name, listener: Listener<Name>): () => void {
    return this.#own.add(name, listener);
  }

  emit<Name extends keyof SessionEvents>(name: Name, event: SessionEvents[Name]): void {
    const ofRig = this.#ofRig.of(name, this.#session);
    const isHeard = this.emitToHolders(name, event) || ofRig.length > 0;
    for (const listener of ofRig) void this.#deliver(name, listener, withSession(event, this.#session));
    if (name === "fault" && !isHeard) process.emitWarning(event as HustleError);
  }

  /** Leaves the rig's listeners out, and never warns. Returns whether anyone listened. */
  emitToHolders<Name extends keyof SessionEvents>(name: Name, event: SessionEvents[Name]): boolean {
    const own = this.#own.of(name, this.#session);
    for (const listener of own) void this.#deliver(name, listener, event);
    return own.length > 0;
  }

  async #deliver(name: keyof SessionEvents, listener: Listener<never>, event: unknown): Promise<void> {
    try {
      await listener(event as never);
    } catch (error) {
      const fault = new FaultError("listener", `A "${name}" listener failed: ${messageOf(error)}`, error);
      if (name === "fault") process.emitWarning(fault);
      else this.emit("fault", fault);
    }
  }
}

/** An error is copied too, because sessions that shared a commit share its failure. */
function withSession(event: object, session: SessionRef): object {
  if (!(event instanceof Error)) return { ...event, ...session };
  const copy = new Error(event.message, "cause" in event ? { cause: event.cause } : {});
  Object.setPrototypeOf(copy, Object.getPrototypeOf(event) as object);
  return Object.assign(copy, event, { stack: event.stack }, session);
}
