import { compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { expect, test } from "vitest";
import { Actor } from "../../dist/actors/actor.js";
import { workLog } from "../support/messages.js";
import { agreeable, gate, heldAt, LS, settle, testRig, testSession } from "../support/rig.js";

const numbered = (n) => ({ toolName: "bash", input: `#${n}` });
const numberOf = (call) => Number(/"#(\d+)"/.exec(call.text)[1]);
const twoLanes = [permissionReviewHustle(), compactionHustle({ participation: "background" })];

test("a lane runs `concurrent`, holds `queued` in order, and refuses the rest", async () => {
  const held = gate();
  const { session, model, audit } = await testSession({
    script: heldAt(held),
    hustleLimits: { blockingConcurrent: 2, blockingQueued: 3 },
  });
  const verdicts = [0, 1, 2, 3, 4, 5].map((n) => session.reviewPermission(numbered(n)));
  expect((await verdicts[5]).error).toMatchObject({ name: "AdmissionError", reason: "full" });
  await settle();
  expect(session.tree().lanes[0].runs.map(({ state }) => state)).toEqual([
    "working",
    "working",
    "waiting",
    "waiting",
    "waiting",
  ]);
  held.open();
  await session.idle();
  expect(model.calls.map(numberOf)).toEqual([0, 1, 2, 3, 4]);
  expect(await audit()).toHaveLength(10);
});

test("a full background lane does not hold up the blocking lane", async () => {
  const held = gate();
  const { session } = await testSession({
    script: (call) => (call.tools ? agreeable(call) : heldAt(held)(call)),
    messages: workLog(),
    hustles: twoLanes,
    hustleLimits: { backgroundConcurrent: 1, backgroundQueued: 0 },
  });
  const compacted = session.compact();
  await held.reached;
  expect((await session.reviewPermission(LS)).decision).toBe("allow");
  held.open();
  expect((await compacted).status).toBe("compacted");
});

test("the rig's cap spans sessions, and serves blocking runs first", async () => {
  const held = gate();
  const { rig, model } = testRig({
    script: heldAt(held),
    hustles: twoLanes,
    hustleLimits: { rigConcurrent: 1 },
  });
  const [a, b, c] = await Promise.all([rig.openSession(), rig.openSession(), rig.openSession()]);
  await b.loop().append(workLog());
  const calls = [a.reviewPermission(LS)];
  await held.reached;
  calls.push(b.compact());
  await settle();
  calls.push(c.reviewPermission(LS));
  await settle();
  expect(model.calls).toHaveLength(1);
  held.open();
  await Promise.all(calls);
  expect(model.calls.map((call) => (call.tools ? "review" : "compact"))).toEqual([
    "review",
    "review",
    "compact",
  ]);
});

test("runs that are canceled while they wait for the rig give its turns back", async () => {
  const held = gate();
  const { rig } = testRig({ script: heldAt(held), hustleLimits: { rigConcurrent: 1 } });
  const [first, ...others] = await Promise.all(Array.from({ length: 5000 }, () => rig.openSession()));
  const running = first.reviewPermission(LS);
  for (const session of others) void session.reviewPermission(LS);
  await settle();
  await Promise.all(others.map((session) => session.shutdown()));
  held.open();
  await running;
  expect((await first.reviewPermission(LS)).decision).toBe("allow");
});

test("an actor handles one message at a time, and a throw goes to its parent", () => {
  const log = [];
  class Echo extends Actor {
    address = { actor: "run", id: "", sessionId: "" };
    receive({ type }) {
      log.push(`begin ${type}`);
      if (type === "first") for (const next of ["bad", "last"]) this.send({ type: next });
      if (type === "bad") throw new Error("bad");
      log.push(`end ${type}`);
    }
    escalate(error) {
      log.push(`escalated ${error.message}`);
    }
  }
  new Echo().send({ type: "first" });
  expect(log).toEqual(["begin first", "end first", "begin bad", "escalated bad", "begin last", "end last"]);
});
