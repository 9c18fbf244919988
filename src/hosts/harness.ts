/** The steps around a model call and a tool call, for any format of message. Every adapter is a layer over this. */
import { z } from "zod";
import * as is from "../definition/options.js";
import { DefinitionError, StoreError } from "../errors.js";
import type { Action, Verdict } from "../facilities/review/assessment.js";
import type { PersonsAnswer } from "../facilities/review/review.js";
import type { Format, Step } from "../formats/format.js";
import { isObject } from "../support/data.js";
import type { Call } from "../supervisor/call.js";
import { originOption, type Loop, type WriteOptions } from "../supervisor/loop.js";
import type { Session } from "../supervisor/session.js";
import type { Message } from "../transcript/message.js";
import { subagentGuard } from "./subagents.js";

export interface HarnessOptions<HostMessage, Reply = unknown> extends WriteOptions {
  format: Format<HostMessage, Reply>;
  /** A loop, its name or its id. By default, the session's first. */
  loop?: Loop | string;
}

interface Abortable {
  signal?: AbortSignal;
}

export const loopShape = { loop: z.custom<Loop | string>().optional(), origin: originOption };
const harnessOptions = is.options({
  ...loopShape,
  format: z.custom(
    (value) => isObject(value) && typeof value.read === "function" && typeof value.apply === "function",
    "must be a format, such as anthropicMessages",
  ),
});

export function createHarness<HostMessage, Reply>(
  session: Session,
  options: HarnessOptions<HostMessage, Reply>,
): Harness<HostMessage, Reply> {
  is.parseOptions(harnessOptions, options);
  return new Harness(session, options);
}

/** It serves one request at a time. Requests that may overlap each take a harness of their own. */
export class Harness<HostMessage, Reply = unknown> {
  readonly loop: Loop;
  readonly #session: Session;
  readonly #options: HarnessOptions<HostMessage, Reply>;
  #call: Call | undefined;

  /** @internal */
  constructor(session: Session, options: HarnessOptions<HostMessage, Reply>) {
    if (typeof session?.reviewPermission !== "function") {
      throw new DefinitionError("session", "must be a session, as from await rig.openSession()");
    }
    this.loop = typeof options.loop === "object" ? options.loop : session.loop(options.loop);
    this.#session = session;
    this.#options = options;
  }

  /**
   * Stores `history`, compacts if that is due, and has `request` send the view. After an overflow it compacts and
   * sends again. The reply and its usage are stored too; adding the reply to `history` is left to you.
   */
  async send<Given extends HostMessage, Result extends Reply>(
    history: readonly Given[],
    request: (view: Given[]) => PromiseLike<Result>,
    { signal }: Abortable = {},
  ): Promise<Result> {
    const given = [...history];
    const isNewRequest = this.#options.format.read(given.slice(-1)).at(-1)?.role === "user";
    this.#call = (isNewRequest ? undefined : this.#call) ?? this.begin();
    return this.step(this.#call, given, request, signal);
  }

  /**
   * Reviews a tool call against the history that was sent last. Only `decision: "allow"` permits. It rejects if a
   * newer request has taken the loop over, or if an "ask" could not be stored.
   */
  review(action: Action, { signal }: Abortable = {}): Promise<Verdict> {
    return this.reviewFor(this.#call, action, signal);
  }

  /** Records what the person said to an "ask". */
  recordAnswer(action: Action, answer: PersonsAnswer): Promise<void> {
    if (answer?.approved) this.#call?.toolsAtWork.add(action.toolCallId ?? "");
    return this.#session.recordAnswer(action, { ...answer, loop: this.loop });
  }

  /** @internal */
  begin(): Call {
    const { format, loop, origin = "user" } = this.#options;
    const originOf = (message: Message, index: number) => {
      if (format.isByHost?.(message)) return "host";
      return typeof origin === "string" ? origin : origin(message, index);
    };
    return this.loop.beginCall({ originOf, beforeOvertaking: subagentGuard(loop !== undefined) });
  }

  /** @internal */
  async step<Given extends HostMessage, Result extends Reply>(
    call: Call,
    history: readonly Given[],
    request: (view: Given[]) => PromiseLike<Result>,
    signal: AbortSignal | undefined,
  ): Promise<Result> {
    const { format } = this.#options;
    const send = (plan: Step[]) => request(format.apply(plan, history) as Given[]);
    const plan = await call.plan(format.read(history), signal);
    const reply = await call.retrying(() => send(plan), send, signal);
    const { messages, inputTokens } = format.readReply(reply);
    call.reportInputTokens(inputTokens);
    if (messages.length > 0) await call.storeUnlessOvertaken(format.read([...history, ...messages]));
    return reply;
  }

  /** @internal */
  async reviewFor(call: Call | undefined, action: Action, signal: AbortSignal | undefined): Promise<Verdict> {
    call?.requireLatest();
    const verdict = await this.#session.reviewPermission(action, { loop: this.loop, signal });
    call?.requireLatest();
    // This "ask" is not in the journal, so a second review could overrule the person who answers it.
    const { error } = verdict;
    const unrecorded = [error, error?.cause].find((link) => link instanceof StoreError);
    if (unrecorded || error?.reason === "closed") throw unrecorded ?? error;
    if (verdict.decision === "allow") call?.toolsAtWork.add(action.toolCallId ?? "");
    return verdict;
  }
}
