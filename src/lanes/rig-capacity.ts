import type { Participation } from "../definition/hustle.js";

interface Applicant {
  readonly name: Participation;
  send(message: { type: "granted" }): void;
}

/** The cap on runs at work over all of a rig's sessions. Lanes are served in order, blocking ones first. */
export class RigCapacity {
  #free: number;
  readonly #waiting: Record<Participation, Applicant[]> = { blocking: [], background: [] };
  #isGranting = false;

  constructor(size: number) {
    this.#free = size;
  }

  /** Each request is answered by one `granted`, and each grant must be released. */
  request(lane: Applicant): void {
    this.#waiting[lane.name].push(lane);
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
      const lane = this.#waiting.blocking.shift() ?? this.#waiting.background.shift();
      if (!lane) break;
      this.#free--;
      lane.send({ type: "granted" });
    }
    this.#isGranting = false;
  }
}
