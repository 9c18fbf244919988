/** The steps around a model call and a tool call, for a host that runs its own loop, in any format of message. */
import { z } from "zod";
import type { OriginOf } from "../conversation/host-history.js";
import * as is from "../definition/options.js";
import { AdmissionError } from "../errors.js";
import type { Action, Verdict } from "../facilities/review/assessment.js";
import type { PersonsAnswer } from "../facilities/review/record.js";
import type { Format } from "../formats/format.js";
import { isObject } from "../support/data.js";
import type { Call } from "../supervisor/call.js";
import type { Loop } from "../supervisor/loop.js";
import type { Session } from "../supervisor/session.js";
import { toolCallsOf, type Message } from "../transcript/message.js";
import { HostLoop, loopShape } from "./host-loop.js";
import { beginsRequest, originsIn, type HostOrigin, type HostRequest } from "./host-request.js";
import { repeatableBy, type Repeat } from "./repeatable.js";
import { readInTurns, takeStep } from "./step.js";

export interface HarnessOptions<HostMessage, Reply = unknown> {
  format: Format<HostMessage, Reply>;
  /** A loop, its name or its id. By default, the session's first. */
  loop?: Loop | string;
  /**
   * `"host"` marks user-role messages that the user did not write. They never authorize anything. A function is
   * given each one as you passed it, and its index in your history.
   */
  origin?: HostOrigin<HostMessage>;
}

interface Abortable {
  signal?: AbortSignal;
}

export interface SendOptions<HostMessage, Reply> extends Abortable {
  /**
   * Sends the same request with other messages, so that a summary can reuse the provider's cache. Give it only if
   * the request goes to the loop's model, runs no tool, and has no server-side state, forced tool or response schema.
   */
  repeat?: Repeat<HostMessage, Reply>;
}

const harnessOptions = is.options({
  ...loopShape,
  format: z.custom(
    (value) =>
      isObject(value) && ["read", "apply", "readReply"].every((name) => typeof value[name] === "function"),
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
  readonly #host: HostLoop;
  readonly #format: Format<HostMessage, Reply>;
  readonly #origin: HostOrigin<HostMessage> | undefined;
  #request: HostRequest | undefined;
  #former: HostRequest | undefined;

  /** @internal */
  constructor(session: Session, { format, loop, origin }: HarnessOptions<HostMessage, Reply>) {
    this.#host = new HostLoop(session, { format, loop });
    this.loop = this.#host.loop;
    this.#session = session;
    this.#format = format;
    this.#origin = origin;
  }

  /**
   * Stores `history`, compacts if that is due, and has `request` send the view. After an overflow it compacts and
   * sends again. The reply and its usage are stored too, a stream's when it ends. Adding the reply to `history` is
   * left to you.
   */
  async send<Given extends HostMessage, Result extends Reply | AsyncIterable<unknown>>(
    history: readonly Given[],
    request: (view: Given[]) => Result | PromiseLike<Result>,
    { signal, repeat }: SendOptions<Given, Reply> = {},
  ): Promise<Result> {
    if (!Array.isArray(history as unknown) || typeof request !== "function") {
      throw new AdmissionError(
        "invalid_input",
        "send takes the history as an array, and a function that sends a view of it",
      );
    }
    const format = this.#format;
    const given = [...history];
    const messages = await readInTurns(format, given);
    const current = this.#requestOf(messages, originsIn(given, format, this.#origin));
    return takeStep(current.call, format, {
      history: given,
      messages,
      request,
      signal,
      repeatable: repeat && ((view) => repeatableBy(repeat, format, view)),
      onReply: (reply) => {
        current.toolCallIds = reply.flatMap(toolCallsOf).map(({ toolCallId }) => toolCallId);
        if (!this.#session.hasReviewer) return;
        // The host may run any of them unreviewed, and the prompt of a subagent must not authorize.
        for (const id of current.toolCallIds) current.call.toolsAtWork.add(id);
      },
    });
  }

  /**
   * Reviews a tool call against the history that was sent last. Only `decision: "allow"` permits. It rejects if a
   * newer request has taken the loop over, or if an "ask" could not be stored.
   */
  review(action: Action, { signal }: Abortable = {}): Promise<Verdict> {
    return this.#host.review(this.#callOf(action), this.#decoded(action), signal);
  }

  /** Records what the person said to an "ask". */
  recordAnswer(action: Action, answer: PersonsAnswer): Promise<void> {
    if (answer?.approved) this.#callOf(action)?.toolsAtWork.add(action?.toolCallId ?? "");
    return this.#session.recordAnswer(this.#decoded(action), { ...answer, loop: this.loop });
  }

  #requestOf(messages: readonly Message[], originOf: OriginOf): HostRequest {
    if (this.#request && !beginsRequest(messages, originOf)) {
      this.#request.originOf = originOf;
      return this.#request;
    }
    const request: HostRequest = {
      call: this.#host.begin((message, index) => request.originOf(message, index)),
      originOf,
      toolCallIds: [],
    };
    this.#former = this.#request;
    return (this.#request = request);
  }

  /** A tool call that an overtaken request made must not be judged as the newer one's. */
  #callOf(action: Action): Call | undefined {
    const made = (request: HostRequest | undefined) =>
      request?.toolCallIds.includes(action?.toolCallId ?? "");
    return (made(this.#former) && !made(this.#request) ? this.#former : this.#request)?.call;
  }

  #decoded(action: Action): Action {
    const format = this.#format;
    return format.readInput ? { ...action, input: format.readInput(action?.input) } : action;
  }
}
