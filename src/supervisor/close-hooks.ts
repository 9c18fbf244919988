import { FaultError, messageOf, type HustleError } from "../errors.js";
import type { LoopOpened } from "../journal/records.js";
import { within } from "../support/async.js";
import type { LoopDefinition } from "./rig-options.js";

type Report = (error: HustleError) => void;

interface Hook {
  readonly name: string;
  readonly onClose: NonNullable<LoopDefinition["onClose"]>;
  called?: Promise<void>;
}

/**
 * The `onClose` calls that a session still owes. It refers to nothing else of the session, so it can outlive one
 * that has left memory. Each hook is called once, and no call fails.
 */
export class CloseHooks {
  readonly #sessionId: string;
  readonly #timeoutMs: number;
  #byLoop: Map<string, Hook> | undefined;

  constructor(sessionId: string, timeoutMs: number) {
    this.#sessionId = sessionId;
    this.#timeoutMs = timeoutMs;
  }

  add({ loopId, name }: LoopOpened, onClose: LoopDefinition["onClose"]): void {
    if (onClose) (this.#byLoop ??= new Map()).set(loopId, { name, onClose });
  }

  async call(loopId: string, report: Report): Promise<void> {
    const hook = this.#byLoop?.get(loopId);
    if (hook) await (hook.called ??= this.#call(loopId, hook, report));
  }

  async callAll(report: Report): Promise<void> {
    await Promise.all([...(this.#byLoop?.keys() ?? [])].map((loopId) => this.call(loopId, report)));
  }

  async #call(loopId: string, { name, onClose }: Hook, report: Report): Promise<void> {
    try {
      const closing = Promise.resolve({ sessionId: this.#sessionId, loopId, name }).then(onClose);
      await within(this.#timeoutMs, closing, () => new Error("it outlasted finalizationTimeoutMs"));
    } catch (error) {
      report(new FaultError("hook", `onClose of loop "${name}" failed: ${messageOf(error)}`, error));
    }
    this.#byLoop?.delete(loopId);
  }
}
