import { z } from "zod";
import type { Loop, WriteOptions } from "../supervisor/loop.js";
import { loopShape } from "./host-loop.js";
import { reviewOption, type ReviewOption } from "./review-choice.js";

export interface AdapterOptions extends WriteOptions {
  /** A loop, its name or its id. By default, the session's first. */
  loop?: Loop | string;
  /** The tools whose calls are reviewed. By default all, if the rig has a reviewer. */
  review?: ReviewOption;
  /** What becomes of an "ask": a request for a person's approval (the default), or a denial that tells the agent why. */
  onAsk?: "ask" | "deny";
}

export const adapterShape = {
  ...loopShape,
  review: reviewOption.optional(),
  onAsk: z.enum(["ask", "deny"], 'must be "ask" or "deny"').default("ask"),
};
