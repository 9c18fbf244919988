/** What the adapters have in common: their options, and the steps around a model call and a tool call. */
import { z } from "zod";
import * as is from "../definition/options.js";
import { DefinitionError, isContextOverflow, StoreError } from "../index.js";
import type { Action, Loop, Message, MessageInput, Session, Verdict, WriteOptions } from "../index.js";
import { digestOf } from "../support/data.js";
import { pair } from "../transcript/pairing.js";

export interface HarnessOptions extends WriteOptions {
  /** A loop, its name or its id. By default, the session's first. */
  loop?: Loop | string;
  /** The tools whose calls are reviewed: all (the default), none, those named, or those that a function picks. */
  review?: boolean | readonly string[] | ((action: Action) => boolean);
  /** What becomes of an "ask": a request for a person's approval (the default), or a denial that tells the agent why. */
  onAsk?: "ask" | "deny";
}

export const harnessShape = {
  loop: z.custom<Loop | string>().optional(),
  review: z
    .union(
      [z.boolean(), z.array(z.string()), is.callback<(action: Action) => boolean>()],
      "must be a boolean, an array of tool names or a function",
    )
    .default(true),
  onAsk: z.enum(["ask", "deny"], 'must be "ask" or "deny"').default("ask"),
  origin: z.custom<WriteOptions["origin"]>().optional(),
};

const EXPLANATIONS: Record<Verdict["reason"], string> = {
  approved: "it was approved",
  policy: "it is too risky to approve unasked",
  stale: "the workspace or the user's instructions changed during the review",
  too_large: "it is too large to review",
  breaker: "the reviewing model is failing",
  unavailable: "the review could not be completed",
};

export class Harness {
  readonly loop: Loop;
  readonly onAsk: "ask" | "deny";
  readonly #session: Session;
  readonly #review: NonNullable<HarnessOptions["review"]>;
  readonly #writeOptions: WriteOptions | undefined;

  constructor(session: Session, { loop, review = true, onAsk = "ask", origin }: HarnessOptions) {
    if (typeof session?.reviewPermission !== "function") {
      throw new DefinitionError("session", "must be a session, as from await rig.openSession()");
    }
    this.loop = typeof loop === "object" ? loop : session.loop(loop);
    this.onAsk = onAsk;
    this.#session = session;
    this.#review = review;
    this.#writeOptions = origin && { origin };
  }

  sync(history: readonly MessageInput[]): Promise<void> {
    return this.loop.sync(history, this.#writeOptions);
  }

  /** After a context-overflow error, compacts and calls `again` with the smaller view. Any other error stands. */
  async retryAfterOverflow<T>(
    error: unknown,
    signal: AbortSignal | undefined,
    again: (view: Message[]) => PromiseLike<T>,
  ): Promise<T> {
    if (!isContextOverflow(error)) throw error;
    // The count was wrong by an unknown amount, so the aim is well below it.
    const compacting = this.#session.compact({
      loop: this.loop,
      signal,
      targetTokens: Math.max(1, this.loop.tokens / 2),
    });
    const result = await compacting.catch(() => undefined);
    if (result?.status !== "compacted") throw error;
    return again(this.loop.messages);
  }

  reviews(action: Action): boolean {
    const review = this.#review;
    if (typeof review === "function") return (review(action) as unknown) !== false;
    if (typeof review === "boolean") return review;
    // A slip in the case of a name must not turn a review off.
    return review.some((name) => name.toLowerCase() === action.toolName.toLowerCase());
  }

  /** Why the action may not simply run, in words for a person or for the agent; nothing if it may. */
  async objection(
    action: Action,
    history: readonly Message[],
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    if (this.onAsk === "ask" && wasRejected(action, history)) {
      return "The user rejected this same action earlier.";
    }
    const { decision, reason, assessment, error } = await this.#session.reviewPermission(action, {
      loop: this.loop,
      signal,
    });
    if (decision === "allow") return undefined;
    // This "ask" is not in the journal, so a second review could overrule the person who answers it.
    const unrecorded =
      [error, error?.cause].find((link) => link instanceof StoreError) ??
      (error?.reason === "closed" ? error : undefined);
    if (unrecorded) throw unrecorded;
    const why = `Not approved automatically: ${EXPLANATIONS[reason]}.`;
    const detail = reason === "policy" ? assessment?.rationale : error?.reason;
    const advice = this.onAsk === "deny" && "Do not work around this. Choose a safer way, or ask the user.";
    return [why, detail && `(${detail})`, advice].filter(Boolean).join(" ");
  }
}

/** An agent may try a rejected action again under a new call id, which the journal would take for a new question. */
function wasRejected({ toolName, input }: Action, history: readonly Message[]): boolean {
  const rejected = pair(history).flatMap(({ parts: [call], denial }) =>
    denial && call.toolName === toolName ? [digestOf([call.input])] : [],
  );
  return rejected.length > 0 && rejected.includes(digestOf([input]));
}
