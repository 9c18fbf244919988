import { z } from "zod";
import * as is from "../definition/options.js";
import type { CompactRequest, CompactResult } from "../facilities/compaction/compact.js";
import { unavailable, type Action, type Verdict } from "../facilities/review/assessment.js";
import { REVIEW } from "../facilities/review/definition.js";
import { recordAnswer, type PersonsAnswer } from "../facilities/review/record.js";
import { hasAskedAbout } from "../facilities/review/rulings.js";
import { oneLine } from "../facilities/title/read-title.js";
import { writeTitle } from "../facilities/title/title.js";
import type { HustleStarted } from "../journal/records.js";
import type { UsageTotal } from "../journal/usage-totals.js";
import type { Listener, SessionEvents } from "./events.js";
import type { Hold } from "./hold.js";
import type { LoopRuntime } from "./loop-runtime.js";
import { Loop, loopOption, type LoopRef } from "./loop.js";
import type { SessionRuntime } from "./session-runtime.js";
import type { TreeSnapshot } from "./supervisor.js";

export interface CallOptions {
  /** By default, the session's first. */
  loop?: LoopRef;
  signal?: AbortSignal;
}

export interface ShutdownOptions {
  /** Lets the calls that were already accepted finish, instead of canceling them. */
  drain?: boolean;
}

const callShape = {
  loop: loopOption,
  signal: z.instanceof(AbortSignal, { error: "must be an AbortSignal" }).optional(),
};
const callOptions = is.options(callShape);
const compactOptions = is.options({
  ...callShape,
  instructions: z.string().max(20_000).optional(),
  targetTokens: z.number().positive().optional(),
});
const answerOptions = is.options({
  approved: z.boolean("must be true or false"),
  reason: z.string().optional(),
  always: z.boolean("must be true or false").optional(),
  loop: loopOption,
});
const spawnOptions = is.options({ name: is.text(128), parent: loopOption });
const titleOptions = is.options({ title: z.string().max(1000).transform(oneLine).pipe(is.text(1000)) });
/** @internal */
export const shutdownOptions = is.options({ drain: z.boolean().optional() }).default({});

/** One holder's handle of a session. While it, or one of its loops, is kept, the session stays in memory. */
export class Session {
  readonly #hold: Hold;
  readonly #runtime: SessionRuntime;
  readonly #loops = new WeakMap<LoopRuntime, Loop>();

  /** @internal */
  constructor(hold: Hold) {
    this.#hold = hold;
    this.#runtime = hold.runtime;
  }

  get id(): string {
    return this.#runtime.id;
  }

  get owner(): string | undefined {
    return this.#runtime.owner;
  }

  get title(): string | undefined {
    return this.#runtime.scope.state.title?.text;
  }

  /** What the session's runs have spent, by hustle and model. */
  get usage(): UsageTotal[] {
    return this.#runtime.scope.state.usage.list();
  }

  /** The runs that had started but not ended when this session was restored. */
  get interrupted(): readonly HustleStarted[] {
    return this.#runtime.interrupted;
  }

  /** @internal */
  get hasReviewer(): boolean {
    return this.#runtime.scope.specs.has(REVIEW);
  }

  /** @internal */
  hasAskedAbout(action: Action, { id }: Loop): boolean {
    return hasAskedAbout(this.#runtime.scope, this.#runtime.loops.find(id), action);
  }

  /** A title set here is never replaced by a generated one. */
  async setTitle(title: string): Promise<void> {
    const { activity, scope } = this.#runtime;
    this.#hold.requireOpen();
    const text = is.parseArguments(titleOptions, { title }).title;
    await activity.track(writeTitle(scope, { type: "Title", text, by: "user" }));
  }

  loop(nameOrId?: string): Loop {
    return this.#handleOf(this.#find(nameOrId));
  }

  /**
   * Opens a subagent's loop. Its prompts never authorize anything: reviews read the root loop's user. It
   * has the rig's loop definition of that name, or else its parent's model.
   */
  spawnLoop(name: string, options?: { parent?: LoopRef }): Loop {
    const { parent } = is.parseArguments(spawnOptions, { ...options, name });
    this.#hold.requireOpen();
    return this.#handleOf(this.#runtime.loops.spawn(name, this.#find(parent)));
  }

  /** Compacts now, due or not. If it rejects, the transcript is unchanged. */
  async compact(options: CallOptions & CompactRequest = {}): Promise<CompactResult> {
    const { loop: ref, signal, ...request } = is.parseArguments(compactOptions, options);
    return this.#operate(ref, async (loop) => {
      await loop.settled();
      return loop.compactor.compact(request, signal);
    });
  }

  /** Resolves whatever goes wrong. Only `decision: "allow"` permits. */
  async reviewPermission(action: Action, options: CallOptions = {}): Promise<Verdict> {
    try {
      const { loop: ref, signal } = is.parseArguments(callOptions, options);
      const { reviewer, scope } = this.#runtime;
      return await this.#operate(ref, (loop) => reviewer.review(scope, loop, action, signal));
    } catch (error) {
      return unavailable(error);
    }
  }

  /** Records what the person said to an "ask". A refusal stands until they approve the same tool and input. */
  async recordAnswer(action: Action, answer: PersonsAnswer & { loop?: LoopRef }): Promise<void> {
    const { loop: ref, ...said } = is.parseArguments(answerOptions, answer);
    const loop = this.#find(ref);
    await this.#hold.write(loop, () => recordAnswer(this.#runtime.scope, loop, action, said));
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof SessionEvents>(event: Name, listener: Listener<Name>): () => void {
    return this.#hold.on(event, listener);
  }

  /** Resolves when no run and no call is under way. */
  idle(): Promise<void> {
    return this.#runtime.activity.idle();
  }

  tree(): TreeSnapshot {
    return this.#runtime.supervisor.snapshot();
  }

  /**
   * Ends this handle. If no other holds the session, it closes, cancels and drains, then tears the loops down. It
   * always ends, and may be called again.
   */
  async shutdown(options?: ShutdownOptions): Promise<void> {
    await this.#hold.shutdown(is.parseArguments(shutdownOptions, options).drain);
  }

  /** Ends this handle once its messages are durable. Runs that are under way, such as a title, finish afterwards. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.#hold.dispose();
  }

  #find(ref: LoopRef | undefined): LoopRuntime {
    return this.#runtime.loops.find(ref instanceof Loop ? ref.id : ref);
  }

  #handleOf(loop: LoopRuntime): Loop {
    const handle = this.#loops.get(loop) ?? new Loop(loop, this.#hold);
    this.#loops.set(loop, handle);
    return handle;
  }

  #operate<T>(ref: LoopRef | undefined, call: (loop: LoopRuntime) => Promise<T>): Promise<T> {
    const loop = this.#find(ref);
    return this.#hold.operate(loop, () => call(loop));
  }
}
