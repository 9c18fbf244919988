import { compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { expect, test, vi } from "vitest";
import { workLog } from "../support/messages.js";
import { agreeable, httpError, LS, settle, testRig, testSession } from "../support/rig.js";
import { provider, reasons, seedRandom, sleep, times, tooMany } from "../support/traffic.js";

function freezeChanceAndTime() {
  vi.useFakeTimers();
  seedRandom();
}

test.each(["kept", "made for each run"])("a tenant's own model, %s, slows nobody else", async (kind) => {
  freezeChanceAndTime();
  const keys = { poor: provider(() => false, 20), rich: provider(() => true) };
  const kept = { poor: keys.poor.key(), rich: keys.rich.key() };
  const { rig } = testRig({ model: ({ owner }) => (kind === "kept" ? kept[owner] : keys[owner].key()) });
  const review = async (owner) => (await rig.openSession({ owner })).reviewPermission(LS);
  void review("poor");
  await vi.advanceTimersByTimeAsync(100);
  times(10, () => [review("poor"), review("rich")]);
  await settle();
  expect([keys.poor.seen.length, keys.rich.seen.length]).toEqual([1, 10]);
});

test("another model of the same name is tried at once", async () => {
  freezeChanceAndTime();
  const { session, loop } = await testSession({ script: tooMany(3600) });
  await session.reviewPermission(LS);
  loop.setModel(scriptedModel(agreeable), { contextWindow: 50_000 });
  expect((await session.reviewPermission(LS)).reason).toBe("approved");
});

test("a pause that outlasts a run fails it at once, without showing it another's error", async () => {
  freezeChanceAndTime();
  const theirs = httpError(429, { responseHeaders: { "retry-after": "120" }, requestBodyValues: "THEIRS" });
  const { rig, session, model } = await testSession({ script: [theirs, assessment()] });
  expect((await session.reviewPermission(LS)).error.cause).toBe(theirs);
  const other = await rig.openSession();
  const { error } = await other.reviewPermission(LS);
  expect(error.reason).toBe("provider_error");
  expect({ ...error.cause }).toEqual({ statusCode: 429 });
  const verdict = sleep(60_000).then(() => other.reviewPermission(LS));
  await vi.advanceTimersByTimeAsync(119_999);
  expect(model.calls).toHaveLength(1);
  await vi.advanceTimersByTimeAsync(1);
  expect((await verdict).reason).toBe("approved");
});

test("a run that is waiting fails as soon as a new pause outlasts it", async () => {
  freezeChanceAndTime();
  const { session, model } = await testSession({ script: [tooMany(1), tooMany(120)] });
  const verdicts = [session.reviewPermission(LS), sleep(1).then(() => session.reviewPermission(LS))];
  await vi.advanceTimersByTimeAsync(1000);
  expect(await reasons(verdicts)).toEqual(new Set(["unavailable"]));
  expect([model.calls.length, vi.getTimerCount()]).toEqual([2, 0]);
});

test("the deadline covers the wait, and the failure says what was waited for", async () => {
  freezeChanceAndTime();
  const { session, audit } = await testSession({
    script: (call) => (call.index === 0 ? tooMany(0.99) : assessment()),
    hustles: [permissionReviewHustle({ timeoutMs: 1000 })],
  });
  void session.reviewPermission(LS);
  await settle();
  const verdict = session.reviewPermission(LS);
  await vi.advanceTimersByTimeAsync(1000);
  expect((await verdict).error).toMatchObject({
    stage: "queue",
    reason: "timeout",
    cause: { statusCode: 429 },
  });
  expect((await audit()).at(-1)).toMatchObject({ stage: "queue", reason: "timeout" });
  expect(vi.getTimerCount()).toBe(0);
});

test("a shutdown ends the wait, and leaves no timer", async () => {
  freezeChanceAndTime();
  const { rig, session, model } = await testSession({ script: tooMany(30) });
  const verdict = session.reviewPermission(LS);
  await settle();
  await rig.shutdown();
  expect((await verdict).error.reason).toBe("canceled");
  expect([model.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
});

test('retry: "never" sends once, and still keeps to the pause', async () => {
  freezeChanceAndTime();
  const { session, model } = await testSession({
    script: tooMany(5),
    hustles: [permissionReviewHustle({ retry: "never" })],
  });
  expect((await session.reviewPermission(LS)).error.cause.statusCode).toBe(429);
  void session.reviewPermission(LS);
  await vi.advanceTimersByTimeAsync(4999);
  expect(model.calls).toHaveLength(1);
  await vi.runAllTimersAsync();
  expect(model.calls).toHaveLength(2);
});

test.each([
  ["for ever", tooMany(), 8],
  ["for want of credit", httpError(429, { code: "insufficient_quota" }), 2],
])("a provider that refuses %s is given up, with its own error", async (_, cause, sends) => {
  freezeChanceAndTime();
  const { session, model } = await testSession({ script: cause });
  const verdict = session.reviewPermission(LS);
  await vi.advanceTimersByTimeAsync(40_000);
  expect((await verdict).error).toMatchObject({ reason: "provider_error", cause });
  expect(model.calls).toHaveLength(sends);
});

test("a 429 does not use up the retry, and is forgotten after a quiet half minute", async () => {
  freezeChanceAndTime();
  const { session, model } = await testSession({
    script: ({ index }) => [tooMany(), "junk"][index] ?? assessment(),
  });
  const verdict = session.reviewPermission(LS);
  await vi.advanceTimersByTimeAsync(31_000);
  expect((await verdict).reason).toBe("approved");
  await Promise.all(times(20, () => session.reviewPermission(LS)));
  expect(model.calls).toHaveLength(23);
});

test("setting the clock moves neither a pause nor a deadline", async () => {
  freezeChanceAndTime();
  const jump = (error) => () => (vi.setSystemTime(Date.now() + 3_600_000), error);
  const { session } = await testSession({ script: [jump(tooMany(1)), jump(httpError(503)), assessment()] });
  const verdict = session.reviewPermission(LS);
  await vi.advanceTimersByTimeAsync(1250);
  expect((await verdict).reason).toBe("approved");
});

test("the rig's cap serves owners in turn", async () => {
  freezeChanceAndTime();
  const order = [];
  const model = ({ owner }) => scriptedModel(() => (order.push(owner), sleep(10).then(() => assessment())));
  const { rig } = testRig({ model, hustleLimits: { rigConcurrent: 1 } });
  const sessions = await Promise.all([..."aaaaabb"].map((owner) => rig.openSession({ owner })));
  for (const session of sessions) void session.reviewPermission(LS);
  await vi.runAllTimersAsync();
  expect(order.join("")).toBe("aababaa");
});

test("a hustle's own model and the loop's are throttled apart", async () => {
  freezeChanceAndTime();
  const inference = { model: scriptedModel(tooMany(3600)), contextWindow: 9000 };
  const { session } = await testSession({
    messages: workLog(),
    hustles: [permissionReviewHustle({ inference }), compactionHustle()],
  });
  expect((await session.reviewPermission(LS)).error.cause.statusCode).toBe(429);
  expect((await session.compact()).status).toBe("compacted");
});
