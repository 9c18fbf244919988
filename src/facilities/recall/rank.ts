/** Orders passages by the phrases that they hold. */
import { sum } from "../../support/data.js";

/** A phrase counts for this much less after each passage that has shown it. */
const FADING = 0.5;
/** So many of the best in all, and of the best for each phrase, are compared. */
const BEST_IN_ALL = 200;
const BEST_PER_PHRASE = 8;

/** For each phrase, the passages that hold it, with their scores. */
export type Hits = ReadonlyMap<string, ReadonlyMap<number, number>>;

/**
 * Best first, each with its phrases, the most telling first. A question's chance words can outweigh the one name
 * that matters, so each next passage is the one that adds most to those before it.
 */
export function* ranked(hits: Hits): Generator<{ row: number; phrases: string[] }> {
  const weights = new Map([...hits.keys()].map((phrase) => [phrase, 1]));
  const worth = (row: number, phrase: string) => hits.get(phrase)!.get(row)! * weights.get(phrase)!;
  const left = candidatesOf(hits).map((row) => ({
    row,
    phrases: [...hits.keys()].filter((phrase) => hits.get(phrase)!.has(row)),
    score: 0,
  }));
  while (left.length > 0) {
    for (const passage of left) passage.score = sum(passage.phrases, (phrase) => worth(passage.row, phrase));
    const { row, phrases } = left.sort((a, b) => a.score - b.score || a.row - b.row).pop()!;
    yield { row, phrases: phrases.toSorted((a, b) => worth(row, b) - worth(row, a)) };
    for (const phrase of phrases) weights.set(phrase, weights.get(phrase)! * FADING);
  }
}

function candidatesOf(hits: Hits): number[] {
  const totals = new Map<number, number>();
  for (const scores of hits.values()) {
    for (const [row, score] of scores) totals.set(row, (totals.get(row) ?? 0) + score);
  }
  const perPhrase = [...hits.values()].flatMap((scores) => best(scores, BEST_PER_PHRASE));
  return [...new Set([...best(totals, BEST_IN_ALL), ...perPhrase])];
}

function best(scores: ReadonlyMap<number, number>, count: number): number[] {
  const least = Float64Array.from(scores.values()).sort().at(-count) ?? -Infinity;
  const rows: number[] = [];
  for (const [row, score] of scores) if (score > least) rows.push(row);
  for (const [row, score] of scores) if (score === least && rows.length < count) rows.push(row);
  return rows;
}
