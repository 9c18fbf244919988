import type { Stats } from "node:fs";
import { isFresh } from "../workspace/read-text.js";

/**
 * The files in which a search found nothing. Its recheck need not read one that is still as it was. They
 * travel through the host as one array of numbers, which costs its event loop next to nothing.
 */
export class Barren {
  readonly #changedAt = new Map<number, number>();

  constructor(packed: Float64Array = new Float64Array()) {
    for (let at = 0; at < packed.length; at += 2) this.#changedAt.set(packed[at]!, packed[at + 1]!);
  }

  /** Must be asked when `stats` are taken, before the file is read. */
  static canRemember(stats: Stats): boolean {
    return stats.ino !== 0 && !isFresh(stats);
  }

  add({ ino, ctimeMs }: Stats): void {
    this.#changedAt.set(ino, ctimeMs);
  }

  has({ ino, ctimeMs }: Stats): boolean {
    return this.#changedAt.get(ino) === ctimeMs;
  }

  pack(): Float64Array {
    const packed = new Float64Array(this.#changedAt.size * 2);
    let at = 0;
    for (const pair of this.#changedAt) packed.set(pair, 2 * at++);
    return packed;
  }
}
