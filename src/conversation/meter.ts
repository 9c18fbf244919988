import type { Counted } from "./records.js";

/** Beyond this factor, a difference is taken for a fixed part of the prompt, such as tool definitions. */
const MAX_SLOPE = 2;
const MAX_FIXED_TOKENS = 50_000;
/** A request that was accepted cannot have been much larger than the window. */
const MAX_SHARE_OF_WINDOW = 1.25;
/** A count this close to what the meter says is not worth a record. */
const TOLERANCE = 0.02;

type Figures = Pick<Counted, "estimated" | "reported">;

/** Turns estimated tokens into the provider's, from one pair of figures. */
export class Meter {
  readonly #estimated: number;
  readonly #reported: number;
  readonly #slope: number;

  constructor({ estimated, reported }: Figures = { estimated: 1, reported: 1 }) {
    this.#estimated = Math.max(1, estimated);
    this.#reported = reported;
    this.#slope = Math.min(Math.max(1, reported / this.#estimated), MAX_SLOPE);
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

  /**
   * Whether a provider's count is both news and believable. A far lower one comes from a server that cut the
   * prompt, and a far higher one is a sum over the requests that a provider made for its own tools.
   */
  isCorrectedBy({ estimated, reported }: Figures, contextWindow: number): boolean {
    const most = Math.min(estimated * MAX_SLOPE + MAX_FIXED_TOKENS, contextWindow * MAX_SHARE_OF_WINDOW);
    const isPlausible = reported >= estimated / MAX_SLOPE && reported <= most;
    return isPlausible && Math.abs(reported - this.count(estimated)) > reported * TOLERANCE;
  }
}
