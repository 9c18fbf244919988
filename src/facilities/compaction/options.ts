/** A rig's `compaction` options, and the sizes that follow from them. */
import { z } from "zod";
import * as is from "../../definition/options.js";
import type { FacilityLoop } from "../facility.js";
import type { DescribedTools } from "./files.js";

/** Above this share of the window, a view is taken not to fit. The rest is for error in the count. */
export const FITS = 0.95;
/** A compaction aims this far below the point at which the next is due. */
const TARGET_SHARE = 0.9;

export interface CompactionOptions {
  /** The share of the window at which `context()` compacts. */
  compactAt: number;
  /** It also compacts at this size, if that comes first. */
  compactAtTokens?: number;
  /** Tools whose latest call and result outlive every compaction. */
  pin: readonly string[];
  /** By default a fifth of the window, but at most 20,000 tokens and a quarter of the view. */
  keepRecentTokens?: number;
  /** Bounds on one whole compaction, however many pieces it has. */
  timeoutMs: number;
  maxRuns: number;
}

/** What code keeps of the summarized messages. */
export interface Keeps {
  readonly pin: readonly string[];
  readonly tools: DescribedTools;
}

export type CompactionSettings = CompactionOptions & Keeps;

const share = "must be a share of the window, above 0 and at most 1";

export const compactionOptions = is
  .options({
    compactAt: z.number(share).gt(0, share).max(1, share).default(0.8),
    compactAtTokens: is.wholeNumber(1000, 1_000_000_000).optional(),
    pin: z.array(is.text(128), "must be an array of tool names").default([]),
    keepRecentTokens: is.wholeNumber(0, 1_000_000_000).optional(),
    timeoutMs: is.milliseconds.default(1_800_000),
    maxRuns: is.wholeNumber(1, 1_000_000).default(10_000),
  })
  .prefault({});

export function dueAt({ contextWindow }: FacilityLoop, options: CompactionOptions): number {
  return Math.min(contextWindow * options.compactAt, options.compactAtTokens ?? Infinity);
}

export function usualTarget(loop: FacilityLoop, options: CompactionOptions): number {
  return dueAt(loop, options) * TARGET_SHARE;
}
