import { Meter } from "../conversation/meter.js";
import type { Counted } from "../conversation/records.js";
import type { View } from "../conversation/view.js";
import type { FacilityLoop } from "../facilities/facility.js";

/** Keeps a loop's token estimate in line with what its provider counts. */
export class Calibration {
  readonly #loop: FacilityLoop;
  /** A count that is on its way to the store. `reportUsage` has no promise by which to wait for it. */
  #pending: Counted | undefined;

  constructor(loop: FacilityLoop) {
    this.#loop = loop;
  }

  /** Another model counts tokens in another way. */
  get meter(): Meter {
    const counted = this.#pending ?? this.#loop.conversation.counted;
    return new Meter(counted?.model === this.#loop.modelName ? counted : undefined);
  }

  /** Takes the provider's count for `view`, and journals it if it is news. */
  report(reported: number, view: View): void {
    const loop = this.#loop;
    const figures = { estimated: view.tokens, reported };
    if (!this.meter.isCorrectedBy(figures, loop.contextWindow)) return;
    const counted = Object.freeze({ type: "Counted", loopId: loop.id, model: loop.modelName, ...figures });
    this.#pending = counted;
    const forget = () => {
      if (this.#pending === counted) this.#pending = undefined;
    };
    void loop.track(loop.write([counted]).then(forget, forget));
  }
}
