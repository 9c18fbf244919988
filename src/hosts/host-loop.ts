/** A loop as the harness and each adapter use it: they begin calls on it, and have those calls' tools reviewed. */
import { DefinitionError, StoreError } from "../errors.js";
import type { Action, Verdict } from "../facilities/review/assessment.js";
import type { Format } from "../formats/format.js";
import type { Call } from "../supervisor/call.js";
import { loopOption, originOption, type Loop, type WriteOptions } from "../supervisor/loop.js";
import type { Session } from "../supervisor/session.js";
import type { Message } from "../transcript/message.js";
import { subagentGuard } from "./subagents.js";

interface Setup extends WriteOptions {
  loop?: Loop | string;
  format?: Pick<Format<unknown>, "isByHost">;
}

export const loopShape = { loop: loopOption, origin: originOption };

export function loopOf(session: Session, loop: Loop | string | undefined): Loop {
  if (typeof session?.reviewPermission !== "function") {
    throw new DefinitionError("session", "must be a session, as from await rig.openSession()");
  }
  return typeof loop === "object" ? loop : session.loop(loop);
}

export class HostLoop {
  readonly loop: Loop;
  readonly #session: Session;
  readonly #setup: Setup;

  constructor(session: Session, setup: Setup) {
    this.loop = loopOf(session, setup.loop);
    this.#session = session;
    this.#setup = setup;
  }

  begin(origin = this.#setup.origin ?? "user"): Call {
    const { format, loop } = this.#setup;
    const originOf = (message: Message, index: number) => {
      if (format?.isByHost?.(message)) return "host";
      return typeof origin === "string" ? origin : origin(message, index);
    };
    return this.loop.beginCall({ originOf, beforeOvertaking: subagentGuard(loop !== undefined) });
  }

  /** Rejects if `call`, which made the action, has been overtaken, or if an "ask" could not be stored. */
  async review(call: Call | undefined, action: Action, signal: AbortSignal | undefined): Promise<Verdict> {
    call?.requireLatest();
    call?.toolsAtWork.delete(action?.toolCallId ?? "");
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
