import { AsyncLocalStorage } from "node:async_hooks";
import { permissionReviewHustle } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { expect, test, vi } from "vitest";
import { use } from "../support/evidence.js";
import { tempFolder } from "../support/files.js";
import { gate, heldAt, httpError, LS, never, testRig, testSession } from "../support/rig.js";

/** Long enough that it never runs out on the real clock. */
const cooldownMs = 1_000_000;
const options = {
  review: { breaker: { failures: 2, cooldownMs } },
  hustles: [permissionReviewHustle({ retry: "never" })],
};
const reasons = async (session, count = 1) =>
  (await Promise.all(Array.from({ length: count }, () => session.reviewPermission(LS)))).map(
    ({ reason }) => reason,
  );

const constantly = (model) => () => model;

/** The reason of a third review, each in a session of its own, as on a server. */
async function thirdOf(rig, open = {}) {
  for (const _ of [1, 2]) await reasons(await rig.openSession(open));
  return (await reasons(await rig.openSession(open)))[0];
}

test("it stops calls to a failing model for all owners, probes it, and recovers, whatever the clock says", async () => {
  vi.useFakeTimers();
  const script = ({ index }) => (index < 3 ? httpError(503) : assessment());
  const { rig, session, model } = await testSession({ script, ...options });
  await reasons(session, 2);
  expect(await reasons(await rig.openSession({ owner: "other" }))).toEqual(["breaker"]);
  vi.setSystemTime(Date.now() - 3_600_000);
  vi.advanceTimersByTime(cooldownMs);
  expect(await reasons(session, 2)).toEqual(["unavailable", "breaker"]);
  vi.advanceTimersByTime(cooldownMs);
  expect([await reasons(session), await reasons(session, 2), model.calls.length]).toEqual([
    ["approved"],
    ["approved", "approved"],
    6,
  ]);
});

test("it opens with a model function that makes a new object each time, for the owner who has the trouble", async () => {
  const scripts = {
    down: httpError(503),
    expired: httpError(401),
    careless: httpError(400),
    good: assessment(),
  };
  const { rig } = testRig({ model: ({ owner }) => scriptedModel(scripts[owner]), ...options });
  const thirds = [];
  for (const owner of Object.keys(scripts)) thirds.push(await thirdOf(rig, { owner }));
  expect(thirds).toEqual(["breaker", "breaker", "unavailable", "approved"]);
});

test("a function's failing model is held back for all who are given it, and for nobody else", async () => {
  const [down, good] = [scriptedModel(httpError(503)), scriptedModel(assessment())];
  const { rig } = testRig({ model: ({ sessionId }) => (sessionId === "good" ? good : down), ...options });
  expect(await thirdOf(rig)).toBe("breaker");
  expect(await reasons(await rig.openSession({ owner: "other" }))).toEqual(["breaker"]);
  expect([await reasons(await rig.openSession({ id: "good" })), down.calls.length]).toEqual([
    ["approved"],
    2,
  ]);
});

test("one owner's 403s on a shared model are that owner's", async () => {
  const key = new AsyncLocalStorage();
  const { rig } = testRig({ script: () => (key.getStore() ? httpError(403) : assessment()), ...options });
  expect(await key.run("revoked", () => thirdOf(rig, { owner: "a" }))).toBe("breaker");
  expect(await reasons(await rig.openSession({ owner: "b" }))).toEqual(["approved"]);
});

test.each([
  ["a refused key of a fixed model counts over all sessions", scriptedModel(httpError(401)), "breaker"],
  [
    "one from a function counts for its session alone",
    constantly(scriptedModel(httpError(401))),
    "unavailable",
  ],
  ["empty answers count", scriptedModel(""), "breaker"],
  ["malformed answers count", scriptedModel("Sure!"), "breaker"],
])("with no owners, %s", async (_, model, reason) => {
  expect(await thirdOf(testRig({ model, ...options }).rig)).toBe(reason);
});

test.each([
  ["a model that hangs counts", never, "breaker"],
  [
    "a queue before a healthy model does not",
    () => new Promise((done) => setTimeout(done, 8000, assessment())),
    "approved",
  ],
])("among timeouts, %s", async (_, script, reason) => {
  vi.useFakeTimers();
  const { session } = await testSession({ script, ...options });
  const flood = reasons(session, 52);
  await vi.advanceTimersByTimeAsync(100_000);
  expect(await flood).toContain("unavailable");
  const next = reasons(session);
  await vi.advanceTimersByTimeAsync(8000);
  expect(await next).toEqual([reason]);
});

test("a deadline that goes on a slow tool does not count", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  const held = gate(2);
  const script = ({ index }) => (index < 2 ? { calls: [use("grep", { pattern: "x" })] } : assessment());
  const evidence = { access: heldAt(held, () => true) };
  const { session } = await testSession({ script, workspace: tempFolder(), evidence, ...options });
  const slow = reasons(session, 2);
  await held.reached;
  await vi.advanceTimersByTimeAsync(100_000);
  expect([await slow, await reasons(session)]).toEqual([["unavailable", "unavailable"], ["approved"]]);
});
