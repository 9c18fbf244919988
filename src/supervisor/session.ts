import { z } from "zod";
import * as is from "../definition/options.js";
import type { CompactRequest, CompactResult } from "../facilities/compaction/compact.js";
import type { Action, Verdict } from "../facilities/review/assessment.js";
import { unavailable } from "../facilities/review/review.js";
import { oneLine } from "../facilities/title/read-title.js";
import { writeTitle } from "../facilities/title/title.js";
import type { HustleStarted } from "../journal/records.js";
import type { UsageTotal } from "../journal/usage-totals.js";
import { Events, type Listener, type SessionEvents } from "./events.js";
import type { Loop } from "./loop.js";
import { findLoop, spawnLoop, type LoopRef } from "./loops.js";
import type { Supervisor, TreeSnapshot } from "./supervisor.js";

export interface CallOptions {
  /** By default, the first primer. */
  loop?: LoopRef;
  signal?: AbortSignal;
}

export interface ShutdownOptions {
  /** Lets the calls that were already accepted finish, instead of canceling them. */
  drain?: boolean;
}

const NOTHING_INTERRUPTED: readonly HustleStarted[] = Object.freeze([]);

const callShape = {
  loop: z.custom<LoopRef>().optional(),
  signal: z.instanceof(AbortSignal, { error: "must be an AbortSignal" }).optional(),
};
const callOptions = is.options(callShape);
const compactOptions = is.options({
  ...callShape,
  instructions: z.string().max(20_000).optional(),
  targetTokens: z.number().positive().optional(),
});
const spawnOptions = is.options({ name: is.text(128), parent: callShape.loop });
const titleOptions = is.options({ title: z.string().max(1000).transform(oneLine).pipe(is.text(1000)) });
export const shutdownOptions = is.options({ drain: z.boolean().optional() }).default({});

export class Session {
  /** The runs that had started but not ended when this session was restored. */
  readonly interrupted: readonly HustleStarted[];
  readonly #supervisor: Supervisor;

  /** @internal */
  constructor(supervisor: Supervisor) {
    const unmatched = supervisor.state.unmatchedStarts;
    this.interrupted = unmatched.length > 0 ? Object.freeze(unmatched) : NOTHING_INTERRUPTED;
    this.#supervisor = supervisor;
  }

  get id(): string {
    return this.#supervisor.sessionId;
  }

  get owner(): string | undefined {
    return this.#supervisor.owner;
  }

  get title(): string | undefined {
    return this.#supervisor.state.title?.text;
  }

  /** What the session's runs have spent, by hustle and model. */
  get usage(): UsageTotal[] {
    return this.#supervisor.state.usage?.list() ?? [];
  }

  /** A title set here is never replaced by a generated one. */
  async setTitle(title: string): Promise<void> {
    const supervisor = this.#supervisor;
    if (supervisor.refusal) throw supervisor.refusal;
    const text = is.parseArguments(titleOptions, { title }).title;
    await supervisor.activity.track(writeTitle(supervisor, { type: "Title", text, by: "user" }));
  }

  loop(nameOrId?: string): Loop {
    return findLoop(this.#supervisor, nameOrId).handle;
  }

  /**
   * Opens a subagent's loop. Its prompts never authorize anything: reviews read the root loop's user. It
   * has the rig's loop definition of that name, or else its parent's model.
   */
  spawnLoop(name: string, options?: { parent?: LoopRef }): Loop {
    const { parent } = is.parseArguments(spawnOptions, { ...options, name });
    return spawnLoop(this.#supervisor, name, findLoop(this.#supervisor, parent)).handle;
  }

  /** Compacts now, due or not. If it rejects, the transcript is unchanged. */
  async compact(options?: CallOptions & CompactRequest): Promise<CompactResult> {
    const {
      loop: ref,
      signal,
      ...request
    } = options === undefined ? {} : is.parseArguments(compactOptions, options);
    const loop = findLoop(this.#supervisor, ref);
    return loop.operate(async () => {
      await loop.pending;
      return loop.compactor.compact(request, signal);
    });
  }

  /** Resolves whatever goes wrong. Only `decision: "allow"` permits. */
  async reviewPermission(action: Action, options?: CallOptions): Promise<Verdict> {
    const supervisor = this.#supervisor;
    try {
      const { loop: ref, signal } = options === undefined ? {} : is.parseArguments(callOptions, options);
      const loop = findLoop(supervisor, ref);
      return await loop.operate(() => supervisor.rig.reviewer.review(supervisor, loop, action, signal));
    } catch (error) {
      return unavailable(error);
    }
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof SessionEvents>(event: Name, listener: Listener<Name>): () => void {
    return (this.#supervisor.events ??= new Events()).on(event, listener);
  }

  /** Resolves when no run is owned and no call is under way. */
  async idle(): Promise<void> {
    await this.#supervisor.activity.settled;
  }

  tree(): TreeSnapshot {
    return this.#supervisor.snapshot();
  }

  /** Closes, cancels and drains, then tears the loops down. It always ends, and may be called again. */
  async shutdown(options?: ShutdownOptions): Promise<void> {
    await this.#supervisor.shutdown(is.parseArguments(shutdownOptions, options).drain);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.shutdown();
  }
}
