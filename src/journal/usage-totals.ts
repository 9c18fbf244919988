import type { ModelKey } from "../inference/model.js";
import { addUsage, type Usage } from "../inference/usage.js";
import type { HustleCompleted, HustleFailed } from "./records.js";

/** What one hustle has spent on one model, failed runs included. */
export interface UsageTotal extends Usage {
  readonly hustle: string;
  /** Absent for runs that ended before they had a model. */
  readonly model?: ModelKey;
  readonly runs: number;
  readonly failed: number;
  /** Runs that had a model but no count from it. The token totals leave them out. */
  readonly unmetered: number;
}

interface Tally {
  readonly hustle: string;
  readonly model: ModelKey | undefined;
  runs: number;
  failed: number;
  unmetered: number;
  usage: Usage | undefined;
}

export class UsageTotals {
  readonly #tallies: Tally[] = [];

  add({ type, descriptor: { name: hustle }, model, usage }: HustleCompleted | HustleFailed): void {
    let tally = this.#tallies.find(
      (other) =>
        other.hustle === hustle &&
        other.model?.modelId === model?.modelId &&
        other.model?.provider === model?.provider,
    );
    if (!tally) {
      tally = { hustle, model, runs: 0, failed: 0, unmetered: 0, usage: undefined };
      this.#tallies.push(tally);
    }
    tally.runs++;
    if (type === "HustleFailed") tally.failed++;
    if (model && !usage) tally.unmetered++;
    tally.usage = addUsage(tally.usage, usage);
  }

  list(): UsageTotal[] {
    return this.#tallies.map(({ usage, model, ...counts }) => ({
      ...counts,
      ...(model && { model }),
      ...usage,
    }));
  }
}
