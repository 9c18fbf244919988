import { isObject } from "../support/data.js";

/** Token counts. A count that the provider did not report is absent, never zero. */
export interface Usage {
  readonly inputTokens?: number;
  readonly outputTokens?: number;
  /** The part of the input that was read from a cache. */
  readonly cachedInputTokens?: number;
  /** The part of the output that was spent on reasoning. */
  readonly reasoningTokens?: number;
}

const COUNTS = ["inputTokens", "outputTokens", "cachedInputTokens", "reasoningTokens"] as const;

/** Reads the flat counts of specification v2 and the nested ones of v3 and v4. */
export function readUsage(reported: unknown): Usage | undefined {
  if (!isObject(reported)) return undefined;
  const { inputTokens: input, outputTokens: output } = reported;
  return known({
    inputTokens: isObject(input) ? input.total : input,
    outputTokens: isObject(output) ? output.total : output,
    cachedInputTokens: isObject(input) ? input.cacheRead : reported.cachedInputTokens,
    reasoningTokens: isObject(output) ? output.reasoning : reported.reasoningTokens,
  });
}

export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  return known({
    inputTokens: add(a.inputTokens, b.inputTokens),
    outputTokens: add(a.outputTokens, b.outputTokens),
    cachedInputTokens: add(a.cachedInputTokens, b.cachedInputTokens),
    reasoningTokens: add(a.reasoningTokens, b.reasoningTokens),
  });
}

function add(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined ? b : a + (b ?? 0);
}

function known(counts: Record<keyof Usage, unknown>): Usage | undefined {
  let usage: { -readonly [Count in keyof Usage]: number } | undefined;
  for (const name of COUNTS) {
    const count = counts[name];
    if (typeof count === "number" && count >= 0 && count < Infinity) (usage ??= {})[name] = count;
  }
  return usage && Object.freeze(usage);
}
