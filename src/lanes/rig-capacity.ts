import type { Participation } from "../definition/hustle.js";
import { Rota } from "../support/rota.js";

interface Applicant {
  readonly name: Participation;
  readonly tenant: string;
  send(message: { type: "granted" }): void;
}

/** The cap on runs at work over all of a rig's sessions. Blocking lanes are served first, and tenants in turn. */
export class RigCapacity {
  #free: number;
  readonly #waiting = { blocking: new Rota<Applicant>(), background: new Rota<Applicant>() };
  #isGranting = false;

  constructor(size: number) {
    this.#free = size;
  }

  /** Each request is answered by one `granted`, and each grant must be released. */
  request(lane: Applicant): void {
    this.#waiting[lane.name].add(lane.tenant, lane);
    this.#grant();
  }

  release(): void {
    this.#free++;
    this.#grant();
  }

  #grant(): void {
    // A lane whose runs were canceled hands its grant straight back; a loop keeps that from recursing.
    if (this.#isGranting) return;
    this.#isGranting = true;
    while (this.#free > 0) {
      const lane = this.#waiting.blocking.take() ?? this.#waiting.background.take();
      if (!lane) break;
      this.#free--;
      lane.send({ type: "granted" });
    }
    this.#isGranting = false;
  }
}
