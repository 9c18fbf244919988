import fc from "fast-check";
import { expect, test } from "vitest";
import { explore } from "./explore.js";
import { checkers } from "./failures/checkers.js";
import { schedule } from "./failures/schedule.js";
import { simulate } from "./failures/world.js";

const outcomeOf = ({ value, error }) => error?.reason ?? value?.reason ?? value?.status ?? "done";

explore({
  schedule,
  simulate,
  checkers,
  casesOf: ({ trace }) => trace.filter(({ type }) => type === "call answered").map(outcomeOf),
  hardCases:
    "approved compacted stale transcript_changed full closed canceled timeout fenced unavailable".split(" "),
  short: 2500,
  long: 800_000,
});

test("a seed gives the same trace each time", async () => {
  for (const chosen of fc.sample(schedule, { seed: 1, numRuns: 50 })) {
    const story = async () =>
      (await simulate(chosen)).trace.map((event) => `${event.type} ${event.hold?.epoch} ${outcomeOf(event)}`);
    expect(await story()).toEqual(await story());
  }
});
