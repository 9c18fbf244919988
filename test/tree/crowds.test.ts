import { install } from "@sinonjs/fake-timers";
import { expect, onTestFinished, test } from "vitest";
import { LS, testRig } from "../support/rig.js";
import { provider, reasons, seedRandom, sleep, times } from "../support/traffic.js";

/** Vitest's own clock searches all its timers for each one that it fires. */
function crowdClock() {
  seedRandom();
  const clock = install({ toFake: ["setTimeout", "clearTimeout", "performance"], loopLimit: 100_000 });
  onTestFinished(() => clock.uninstall());
  return clock;
}

/** Each says whether a call that arrives now is within `perSecond`. */
const limiters = {
  "a token bucket"(perSecond) {
    let [tokens, filledAt] = [perSecond, performance.now()];
    return () => {
      tokens = Math.min(perSecond, tokens + ((performance.now() - filledAt) * perSecond) / 1000);
      filledAt = performance.now();
      return tokens >= 1 && tokens-- > 0;
    };
  },
  "a ten-second window"(perSecond) {
    const counts = [];
    return () => {
      const window = Math.floor(performance.now() / 10_000);
      return (counts[window] = (counts[window] ?? 0) + 1) <= perSecond * 10;
    };
  },
};

test.each([
  ["a token bucket", undefined, "one model"],
  ["a token bucket", 1, "one model"],
  ["a ten-second window", undefined, "one model"],
  ["a token bucket", 1, "a new model for each run"],
])(
  "a flood leaves another tenant's reviews to finish (%s, Retry-After %s, %s)",
  async (limiter, retryAfter, kind) => {
    const clock = crowdClock();
    const { key, seen, accepted } = provider(limiters[limiter](5), retryAfter);
    const { rig } = testRig({ model: kind === "one model" ? key() : key });
    const flooding = await Promise.all(times(50, () => rig.openSession({ owner: "flood" })));
    const quiet = await rig.openSession({ owner: "quiet" });
    const flood = flooding.flatMap((session) => times(20, () => session.reviewPermission(LS)));
    const verdicts = times(20, (at) => sleep(at * 3000).then(() => quiet.reviewPermission(LS)));
    await clock.runAllAsync();
    expect(await reasons(verdicts)).toEqual(new Set(["approved"]));
    expect(await reasons(flood)).toContain("unavailable");
    expect(seen.length).toBeLessThanOrEqual(2 * accepted.length);
    // Of the 450 that the provider would take within the flood's deadline.
    expect(accepted.length).toBeGreaterThan(300);
  },
);

test("3,000 sessions that are refused at once all finish, at the provider's pace", async () => {
  const clock = crowdClock();
  const { key, seen, accepted } = provider(limiters["a token bucket"](100), 1);
  const { rig } = testRig({ model: key() });
  const sessions = await Promise.all(times(3000, (at) => rig.openSession({ owner: `${at}` })));
  const verdicts = sessions.map((session) => session.reviewPermission(LS));
  await clock.runAllAsync();
  expect(await reasons(verdicts)).toEqual(new Set(["approved"]));
  expect(seen[3000] - seen[0]).toBeGreaterThanOrEqual(1080);
  expect(seen.length).toBeLessThanOrEqual(2 * accepted.length);
});

test("tenants who share a key through separate models do not return all at once", async () => {
  const clock = crowdClock();
  const { key, seen } = provider(() => seen.length >= 300, 1);
  const { rig } = testRig({ model: key });
  const sessions = await Promise.all(times(300, (at) => rig.openSession({ owner: `${at}` })));
  const verdicts = sessions.map((session) => session.reviewPermission(LS));
  await clock.runAllAsync();
  expect(await reasons(verdicts)).toEqual(new Set(["approved"]));
  expect(seen.at(-1) - seen[300]).toBeGreaterThan(2500);
});
