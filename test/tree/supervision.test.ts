/** A handler throws only through a bug, so these tests plant one. */
import { expect, onTestFinished, test, vi } from "vitest";
import { Run } from "../../dist/actors/run.js";
import { Lane } from "../../dist/lanes/lane.js";
import { Supervisor } from "../../dist/supervisor/supervisor.js";
import { gate, heldAt, LS, settle, testSession } from "../support/rig.js";

const bug = new Error("bug");

/** The actor's next message of each type throws instead of being handled, or just after it. */
function breakOn(actor, types, { isHandled = false } = {}) {
  const { receive } = actor.prototype;
  const pending = new Set(types);
  actor.prototype.receive = function (message) {
    const isBroken = pending.delete(message.type);
    if (!isBroken || isHandled) receive.call(this, message);
    if (isBroken) throw bug;
  };
  onTestFinished(() => void (actor.prototype.receive = receive));
}

/** What the promise has come to once all has run that can, so that an answer that never comes is no hang. */
const soon = (promise) => Promise.race([promise, settle().then(() => "no answer")]);
const runsOf = (session) => session.tree().lanes.flatMap(({ runs }) => runs);
const failedByBug = { decision: "ask", reason: "unavailable", error: { reason: "internal", cause: bug } };

test.each([
  ["started", "queue"],
  ["turn", "queue"],
  ["worked", "inference"],
])("a run that crashes on `%s` is recorded as failed, and its session goes on", async (type, stage) => {
  const { session, audit, faults } = await testSession({ hustleLimits: { blockingConcurrent: 1 } });
  breakOn(Run, [type]);
  expect(await soon(session.reviewPermission(LS))).toMatchObject(failedByBug);
  expect(await audit()).toMatchObject([{}, { type: "HustleFailed", stage, reason: "internal" }]);
  expect((await soon(session.reviewPermission(LS))).decision).toBe("allow");
  expect([runsOf(session), faults]).toEqual([[], []]);
});

test.each([
  ["recorded", []],
  ["finalized", [{ stage: "finalization", reason: "internal", cause: bug }]],
])(
  "a run that crashes on `%s` allows nothing, and gets no second terminal record",
  async (type, expected) => {
    const { session, audit, faults } = await testSession();
    breakOn(Run, [type]);
    expect(await soon(session.reviewPermission(LS))).toMatchObject(failedByBug);
    expect((await audit()).map(({ type }) => type)).toEqual(["HustleStarted", "HustleCompleted"]);
    expect([runsOf(session), faults]).toMatchObject([[], expected]);
  },
);

test("a run that crashes once it has answered is left as it is", async () => {
  const { session, audit, faults } = await testSession();
  breakOn(Run, ["finalized"], { isHandled: true });
  expect((await soon(session.reviewPermission(LS))).decision).toBe("allow");
  expect([(await audit()).length, faults]).toEqual([2, []]);
});

test("a run that crashes again while it is settled still answers, and frees its place", async () => {
  vi.useFakeTimers();
  const { session, audit, faults } = await testSession();
  breakOn(Run, ["turn", "settle"]);
  expect(await soon(session.reviewPermission(LS))).toMatchObject(failedByBug);
  expect([runsOf(session), faults, vi.getTimerCount()]).toEqual([[], [], 0]);
  expect((await audit()).map(({ type }) => type)).toEqual(["HustleStarted"]);
});

test.each([
  ["lane", Lane, "admit"],
  ["supervisor", Supervisor, "invoke"],
])(
  "a %s that crashes answers its caller, reports a fault and shuts the session down",
  async (_, actor, type) => {
    const onClose = vi.fn();
    const { session, faults } = await testSession({ script: heldAt(gate()), onClose });
    const working = session.reviewPermission(LS);
    await settle();
    breakOn(actor, [type]);
    expect(await soon(session.reviewPermission(LS))).toMatchObject(failedByBug);
    expect((await soon(working)).error).toMatchObject({ stage: "inference", reason: "canceled" });
    await settle();
    expect(faults).toMatchObject([{ name: "FaultError", reason: "internal", cause: bug }]);
    expect(session.tree()).toMatchObject({
      state: "stopped",
      lanes: [{ state: "drained" }, { state: "drained" }],
    });
    expect(onClose).toHaveBeenCalledOnce();
  },
);

test("a lane that crashes with no caller at hand still has its runs canceled", async () => {
  const { session, faults } = await testSession();
  breakOn(Lane, ["ready"]);
  expect((await soon(session.reviewPermission(LS))).error).toMatchObject({
    stage: "queue",
    reason: "canceled",
  });
  await settle();
  expect([session.tree().state, faults]).toMatchObject(["stopped", [{ cause: bug }]]);
});

test.each(["drain", "drained", "flushed", "torn_down"])(
  "a supervisor that crashes on `%s` still ends its shutdown, with a fault",
  async (type) => {
    const { session, faults } = await testSession();
    breakOn(Supervisor, [type]);
    expect(await soon(session.shutdown())).toBeUndefined();
    expect([session.tree().state, faults]).toMatchObject(["stopped", [{ cause: bug }]]);
  },
);
