import fc from "fast-check";
import { expect, test } from "vitest";
import { checkers } from "./checkers.js";
import { schedule } from "./schedule.js";
import { simulate } from "./world.js";

/** `npm run simulate` is the long form. Each schedule has a seed of its own, and `HUSTLE_SEED` replays one. */
const count = import.meta.env.MODE === "long" ? 200_000 : 2500;
const seeds = process.env.HUSTLE_SEED
  ? [Number(process.env.HUSTLE_SEED)]
  : Array.from({ length: count }, (_, at) => at + 1);

const outcomeOf = ({ value, error }) => error?.reason ?? value?.reason ?? value?.status ?? "done";

test(`${seeds.length} schedules break no invariant`, { timeout: 60_000 + seeds.length * 50 }, async () => {
  const outcomes = new Set();
  const property = fc.asyncProperty(schedule, async (chosen) => {
    const world = await simulate(chosen);
    for (const event of world.trace) if (event.type === "call answered") outcomes.add(outcomeOf(event));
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
  const hardCases = [
    "approved",
    "compacted",
    "stale",
    "transcript_changed",
    "full",
    "closed",
    "canceled",
    "timeout",
    "fenced",
    "unavailable",
  ];
  if (seeds.length > 1) expect([...outcomes]).toEqual(expect.arrayContaining(hardCases));
});

test("a seed gives the same trace each time", async () => {
  for (const chosen of fc.sample(schedule, { seed: 1, numRuns: 50 })) {
    const story = async () =>
      (await simulate(chosen)).trace.map((event) => `${event.type} ${event.hold?.epoch} ${outcomeOf(event)}`);
    expect(await story()).toEqual(await story());
  }
});
