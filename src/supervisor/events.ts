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

export type Listener<Name extends keyof SessionEvents> = (event: SessionEvents[Name]) => unknown;

const NAMES = ["compacted", "reviewed", "title", "usage", "fault"] satisfies (keyof SessionEvents)[];

/** Unlike `EventEmitter`, it lets no listener's failure reach the code that emits, or the process. */
export class Events {
  #subscriptions: readonly { name: keyof SessionEvents; listener: Listener<never> }[] = [];

  on<Name extends keyof SessionEvents>(name: Name, listener: Listener<Name>): () => void {
    if (!NAMES.includes(name) || typeof listener !== "function") {
      throw new AdmissionError("invalid_input", `on() takes a listener for one of: ${NAMES.join(", ")}`);
    }
    const subscription = { name, listener };
    this.#subscriptions = [...this.#subscriptions, subscription];
    return () => {
      this.#subscriptions = this.#subscriptions.filter((other) => other !== subscription);
    };
  }

  emit<Name extends keyof SessionEvents>(name: Name, event: SessionEvents[Name]): void {
    const subscribed = this.#subscriptions.filter((subscription) => subscription.name === name);
    for (const { listener } of subscribed) void this.#deliver(name, listener, event);
    if (name === "fault" && subscribed.length === 0) process.emitWarning(event as HustleError);
  }

  async #deliver(name: keyof SessionEvents, listener: Listener<never>, event: unknown): Promise<void> {
    try {
      await listener(event as never);
    } catch (error) {
      // A failing fault listener has nowhere left to be reported.
      if (name !== "fault") {
        this.emit(
          "fault",
          new FaultError("listener", `A "${name}" listener failed: ${messageOf(error)}`, error),
        );
      }
    }
  }
}
