/** What `glob` and `grep` have in common. */
import { createContext, Script, type Context } from "node:vm";
import { z } from "zod";
import { codeOf, messageOf } from "../../errors.js";
import type { NotedBudget } from "../protocol.js";
import { REFUSED } from "../workspace/access.js";
import { EvidenceMiss } from "../workspace/miss.js";
import { fit, leftOut } from "./standard-tool.js";
import type { Walk } from "./walk.js";

const MATCH_TIME_LIMIT_MS = 100;

export const pattern = z.string().min(1).max(1000);
export const includeIgnored = z.boolean().optional().describe("Also look at what .gitignore hides");

/** A search's lines so far, and an account of what it did not look at, so that "no matches" never misleads. */
export class Findings {
  readonly #walk: Walk;
  readonly #budget: NotedBudget;
  readonly #lines: string[] = [];
  #shown = 0;

  constructor(walk: Walk, budget: NotedBudget) {
    this.#walk = walk;
    this.#budget = budget;
  }

  get isFull(): boolean {
    return this.#shown > this.#budget.maxBytes;
  }

  add(line: string): void {
    if (this.isFull) return;
    this.#lines.push(line);
    this.#shown += line.length + 1;
  }

  report(passedOver: Record<string, number> = {}, gaveUp = false): string {
    const { ignored, refused, unreadable, stopped } = this.#walk;
    const found = this.#lines.join("\n") || "[no matches]";
    const goesOn = gaveUp || stopped || this.isFull;
    // A build or an editor changes the counts all the time, and no verdict rests on them.
    if (this.#budget.notes) this.#budget.notes.gist = fit(found, this.#budget, goesOn);
    const counts = {
      "hidden by .gitignore": ignored,
      ...passedOver,
      "unreadable folders": unreadable,
      [REFUSED]: refused,
    };
    return fit(found + leftOut(counts), this.#budget, goesOn);
  }
}

export function compile<Matcher>(build: () => Matcher): Matcher {
  try {
    return build();
  } catch (error) {
    throw new EvidenceMiss(messageOf(error));
  }
}

let timed: { script: Script; context: Context } | undefined;

/**
 * A model's pattern can backtrack for ever, and only `vm` can interrupt a regular expression. Its limit also runs
 * while a busy machine keeps the thread waiting, so one miss is not held against the pattern.
 */
export function withinTimeLimit<Result>(match: () => Result, isLastTry = false): Result {
  timed ??= { script: new Script("match()"), context: createContext() };
  timed.context.match = match;
  try {
    return timed.script.runInContext(timed.context, { timeout: MATCH_TIME_LIMIT_MS }) as Result;
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    if (!isLastTry) return withinTimeLimit(match, true);
    throw new EvidenceMiss("That pattern takes too long to match; use a simpler one");
  } finally {
    timed.context.match = undefined;
  }
}
