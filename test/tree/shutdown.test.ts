import { compactionHustle, memoryStore, permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Work } from "../../dist/actors/work.js";
import { script, tempFolder } from "../support/files.js";
import { user, workLog } from "../support/messages.js";
import {
  collect,
  gate,
  heldAt,
  interceptedStore,
  LS,
  never,
  rejection,
  settle,
  testRig,
  testSession,
  watchActors,
} from "../support/rig.js";

/** One session with a run in each state after "starting", and the means to let them all go. */
async function runsInEveryState(log) {
  const [disk, deaf, slow, toRecord, toFinalize] = [gate(), gate(), gate(), gate(), gate()];
  let isDiskHeld = false;
  const behaviours = {
    finalizing: () => toFinalize.pass().then(() => assessment()),
    recording: () => toRecord.pass().then(() => assessment()),
    stopping: () => deaf.pass().then(() => assessment()),
    working: heldAt(slow),
  };
  // A recheck is what keeps a finalizer waiting. With `allowIf`, every allow has one.
  const recheck = vi.spyOn(Work.prototype, "isEvidenceUnchanged");
  recheck.mockImplementation(() => disk.pass().then(() => true));
  onTestFinished(() => recheck.mockRestore());
  const inner = memoryStore();
  // Each write waits for its own release, which leaves one run between its record and its answer.
  const releases = [];
  const store = interceptedStore(
    () => isDiskHeld && Promise.race([disk.pass(), new Promise((go) => releases.push(go))]),
    inner,
  );
  const context = await testSession({
    store: { ...store, close: async () => void log.push("store closed") },
    script: (call) => behaviours[/"input":"(\w+)"/.exec(call.text)[1]](call),
    onClose: () => log.push("onClose"),
    hustleLimits: { blockingConcurrent: 4, workerDrainTimeoutMs: 100_000, finalizationTimeoutMs: 100_000 },
    review: { allowIf: () => true },
  });
  const release = () => [disk, deaf].forEach((held) => held.open());
  onTestFinished(release);
  const { session, loop } = context;
  const review = (input, options?) =>
    session.reviewPermission({ toolName: "t", input }, options).finally(() => log.push("answered"));
  const controller = new AbortController();
  const verdicts = [
    review("finalizing"),
    review("recording"),
    review("stopping", { signal: controller.signal }),
    review("working"),
    review("waiting"),
  ];
  await settle();
  controller.abort();

  isDiskHeld = true;
  toFinalize.open();
  await settle();
  const appended = loop.append([user("One more thing.")]);
  toRecord.open();
  await settle();
  releases.shift()();
  await settle();
  return { ...context, verdicts, appended, release };
}

test("shutdown closes, cancels and drains runs in every state, and only then tears down", async () => {
  const log = [];
  const { rig, session, verdicts, appended, audit, release } = await runsInEveryState(log);
  expect(session.tree().lanes[0].runs.map(({ state }) => state)).toEqual([
    "finalizing",
    "recording",
    "stopping",
    "working",
    "waiting",
  ]);

  const events = watchActors();
  const stopped = rig.shutdown().then(() => log.push("stopped"));
  await settle();
  const label = ({ actor, id, message }) => `${actor === "lane" ? id : actor} ${message}`;
  const close = ["session close", "blocking close", "background close"];
  const cancel = ["session cancel", "blocking cancel", ...Array(5).fill("run cancel"), "background cancel"];
  const drain = ["session drain", "blocking drain", "background drain", "session drained"];
  expect(events.map(label).slice(0, 15)).toEqual([...close, ...cancel, ...drain]);
  expect(log).toEqual([]);

  release();
  await Promise.all([stopped, appended]);
  const order = events.map(label);
  expect(order.filter((event) => event === "run finalized")).toHaveLength(5);
  expect(order.slice(order.lastIndexOf("run finalized"))).toEqual([
    "run finalized",
    "blocking released",
    "session drained",
    "session flushed",
    "session torn_down",
  ]);
  expect(log.filter((entry) => entry !== "answered")).toEqual(["onClose", "store closed", "stopped"]);
  expect((await Promise.all(verdicts)).map(({ reason, error }) => error?.stage ?? reason)).toEqual([
    "stale",
    "stale",
    "inference",
    "inference",
    "queue",
  ]);
  expect((await audit()).filter(({ type }) => type !== "HustleStarted")).toHaveLength(5);
});

test("a run whose start is still being written is canceled, recorded and finalized before teardown", async () => {
  const disk = gate();
  const onClose = vi.fn();
  const { session, model, audit } = await testSession({
    onClose,
    store: interceptedStore((types) => types.includes("HustleStarted") && disk.pass()),
  });
  const verdict = session.reviewPermission(LS);
  await disk.reached;
  expect(session.tree().lanes[0].runs).toMatchObject([{ state: "starting" }]);
  const stopped = session.shutdown();
  await settle();
  expect(onClose).not.toHaveBeenCalled();
  disk.open();
  await stopped;
  expect((await verdict).error).toMatchObject({ stage: "queue", reason: "canceled" });
  expect((await audit()).map(({ type }) => type)).toEqual(["HustleStarted", "HustleFailed"]);
  expect(model.calls).toEqual([]);
  expect(onClose).toHaveBeenCalledExactlyOnceWith({
    sessionId: session.id,
    loopId: session.loop().id,
    name: "assistant",
  });
});

test("nothing is admitted after close, and what was accepted before it is stored", async () => {
  const { rig, session, loop, audit } = await testSession();
  const accepted = [loop.append(workLog()), loop.sync([...workLog(), user("And this.")])];
  const stopped = rig.shutdown();
  for (const call of [
    loop.append([]),
    loop.context(),
    session.compact(),
    session.setTitle("t"),
    rig.openSession(),
  ]) {
    expect(await rejection(call)).toMatchObject({ name: "AdmissionError", reason: "closed" });
  }
  expect(await session.reviewPermission(LS)).toMatchObject({ decision: "ask", error: { reason: "closed" } });
  await Promise.all([stopped, rig.shutdown(), session.shutdown(), ...accepted]);
  expect((await rig.readSession(session.id)).loops[0].history).toHaveLength(42);
  expect(await audit()).toEqual([]);
});

describe("with drain", () => {
  test("accepted calls finish, every piece of a compaction included", async () => {
    const { rig, session, loop } = await testSession({
      hustles: [compactionHustle({ limits: { inputBytes: 4096 } }), permissionReviewHustle()],
    });
    const calls = Promise.all([loop.append(workLog()), session.compact(), session.reviewPermission(LS)]);
    await rig.shutdown({ drain: true });
    const [, compacted, verdict] = await calls;
    expect(compacted.runIds.length).toBeGreaterThan(2);
    expect(verdict.decision).toBe("allow");
  });

  test("a later plain shutdown cancels after all", async () => {
    const held = gate();
    const { rig, session } = await testSession({ script: heldAt(held) });
    const verdict = session.reviewPermission(LS);
    await held.reached;
    const draining = rig.shutdown({ drain: true });
    await settle();
    expect(session.tree().state).toBe("finishing");
    await Promise.all([rig.shutdown(), draining]);
    expect((await verdict).error.reason).toBe("canceled");
  });
});

describe("shutdown ends", () => {
  test.each([
    ["never ends", () => never],
    ["throws", () => () => Promise.reject(new Error("no"))],
    ["awaits the shutdown", (rig) => () => rig().shutdown()],
  ])("when onClose %s, with a fault", async (_, hook) => {
    vi.useFakeTimers();
    const context = await testSession({ onClose: hook(() => context.rig) });
    const stopped = context.rig.shutdown();
    await vi.runAllTimersAsync();
    await stopped;
    expect(context.faults).toMatchObject([{ name: "FaultError", reason: "hook" }]);
  });

  test("when a listener awaits it", async () => {
    const { session } = await testSession();
    const stopped = new Promise((resolve) =>
      session.on("reviewed", async () => resolve(await session.shutdown())),
    );
    await session.reviewPermission(LS);
    await stopped;
    expect(session.tree().state).toBe("stopped");
  });

  test("when neither the model nor the store ever answers", async () => {
    vi.useFakeTimers();
    const store = { ...interceptedStore((types) => types.includes("HustleFailed") && never()), close: never };
    const { rig, session } = await testSession({ script: never, store });
    const verdict = session.reviewPermission(LS);
    await settle();
    const stopped = rig.shutdown();
    await vi.runAllTimersAsync();
    await stopped;
    expect((await verdict).error).toMatchObject({ stage: "terminal", reason: "timeout" });
  });
});

test("sessions and rigs are disposable", async () => {
  const onClose = vi.fn();
  const { rig } = testRig({ onClose });
  await (await rig.openSession())[Symbol.asyncDispose]();
  await rig.openSession();
  expect(onClose).toHaveBeenCalledTimes(1);
  await rig[Symbol.asyncDispose]();
  expect(onClose).toHaveBeenCalledTimes(2);
  expect(await collect(rig.listSessions())).toHaveLength(2);
});

test.each(["", "await rig.shutdown({ drain: true });"])(
  "a script exits by itself, but not before its work is done (%j)",
  async (ending) => {
    const folder = tempFolder({ "a.txt": "a" });
    const { code, stdout, stderr } = await script(`
    import { defineRig, permissionReviewHustle, sqliteStore } from "hustle-runtime";
    import { assessment, scriptedModel } from "hustle-runtime/testing";
    const model = scriptedModel([{ calls: [{ toolName: "read_file", input: { path: "a.txt" } }] }, assessment()]);
    const rig = defineRig({ loops: [{ name: "a", model, contextWindow: 9000 }], store: sqliteStore("${folder}/s.db"), hustles: [permissionReviewHustle()] });
    const session = await rig.openSession({ workspace: "${folder}" });
    session.loop().append([{ role: "user", content: "hi" }]).then(() => console.log("stored"));
    session.reviewPermission({ toolName: "ls", input: {} }).then(({ decision }) => console.log(decision));
    ${ending}`);
    expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: "stored\nallow\n", stderr: "" });
  },
);
