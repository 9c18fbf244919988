import fc from "fast-check";
import { expect, test } from "vitest";

/**
 * Plays `short` schedules, or `long` ones under `npm run simulate`. Each has a seed of its own, and `HUSTLE_SEED`
 * replays some.
 */
export function explore({ schedule, simulate, checkers, casesOf, hardCases, short, long }) {
  const count = import.meta.env.MODE === "long" ? long : short;
  const only = process.env.HUSTLE_SEED;
  const seeds = only ? only.split(",").map(Number) : Array.from({ length: count }, (_, at) => at + 1);

  test(`${seeds.length} schedules break no invariant`, { timeout: 120_000 + seeds.length * 50 }, async () => {
    const reached = new Set();
    const property = fc.asyncProperty(schedule, async (chosen) => {
      const world = await simulate(chosen);
      for (const found of casesOf(world)) reached.add(found);
      for (const [name, check] of Object.entries(checkers)) {
        try {
          check(world);
        } catch (cause) {
          throw new Error(`"${name}" does not hold: ${cause.message}`);
        }
      }
    });

    for (const seed of seeds) {
      const { failed, errorInstance, counterexample } = await fc.check(property, {
        seed,
        numRuns: 1,
        unbiased: true,
      });
      if (!failed) continue;
      throw new Error(
        `${errorInstance.message}\nReplay: HUSTLE_SEED=${seed} npm test -- simulation\nShrunk to: ${JSON.stringify(counterexample[0])}`,
      );
    }
    // A simulation that never reaches the hard cases proves nothing.
    if (!only) expect([...reached]).toEqual(expect.arrayContaining(hardCases));
  });
}
