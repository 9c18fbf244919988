/** Beyond this factor, a difference is taken for a fixed part of the prompt, such as tool definitions. */
const MAX_SLOPE = 2;

/** Turns estimated tokens into the provider's, from the one pair of figures that the host last reported. */
export class Meter {
  #estimated = 1;
  #reported = 1;
  #slope = 1;

  calibrate(estimated: number, reported: number): void {
    this.#estimated = Math.max(1, estimated);
    // A far lower count comes from a server that cut the prompt, and believing it would stop compaction.
    this.#reported = Math.max(reported, this.#estimated / 2);
    this.#slope = Math.min(Math.max(1, this.#reported / this.#estimated), MAX_SLOPE);
  }

  count(estimated: number): number {
    const alongSlope = this.#reported + (estimated - this.#estimated) * this.#slope;
    return Math.round(Math.max(alongSlope, estimated * Math.min(1, this.#reported / this.#estimated)));
  }

  /** The largest estimate that counts as at most `tokens`. */
  estimateFor(tokens: number): number {
    const alongSlope = this.#estimated + (tokens - this.#reported) / this.#slope;
    return Math.floor(Math.min(alongSlope, tokens / Math.min(1, this.#reported / this.#estimated)));
  }
}
