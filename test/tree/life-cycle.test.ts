import { AsyncLocalStorage } from "node:async_hooks";
import { compactionHustle, permissionReviewHustle, RunError, StoreError } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { EvidencePool } from "../../dist/evidence/pool.js";
import { tempFolder } from "../support/files.js";
import { workLog } from "../support/messages.js";
import {
  agreeable,
  gate,
  heldAt,
  interceptedStore,
  LS,
  never,
  rejection,
  settle,
  SUMMARY,
  testSession,
  watchActors,
} from "../support/rig.js";

const holding = (type, held) => interceptedStore((types) => types.includes(type) && held.pass());

describe("a run", () => {
  test("goes through its states in order, and publishes only names and ids", async () => {
    const { session, audit } = await testSession({ messages: workLog() });
    const events = watchActors();
    const { runIds } = await session.compact();
    expect(events.map(({ actor, message }) => `${actor} ${message}`)).toEqual([
      "session invoke",
      "lane admit",
      "run start",
      "run started",
      "lane ready",
      "lane granted",
      "run turn",
      "run worked",
      "run recorded",
      "run finalized",
      "lane released",
    ]);
    expect(events[2]).toStrictEqual({ actor: "run", id: runIds[0], sessionId: session.id, message: "start" });
    const shared = {
      runId: runIds[0],
      sessionId: session.id,
      loopId: session.loop().id,
      at: expect.stringMatching(/^\d{4}-.*Z$/),
      descriptor: compactionHustle().descriptor,
    };
    expect(await audit()).toStrictEqual([
      { type: "HustleStarted", ...shared },
      {
        type: "HustleCompleted",
        ...shared,
        durationMs: expect.any(Number),
        model: { provider: "scripted", modelId: "scripted" },
        usage: expect.any(Object),
      },
    ]);
  });

  test("calls no model before its start is durable", async () => {
    const held = gate();
    const { session, model } = await testSession({ store: holding("HustleStarted", held) });
    const verdict = session.reviewPermission(LS);
    await held.reached.then(settle);
    expect(model.calls).toHaveLength(0);
    held.open();
    expect((await verdict).decision).toBe("allow");
  });

  test("has no effect before its completion is durable", async () => {
    const held = gate();
    const { session, loop } = await testSession({
      store: holding("HustleCompleted", held),
      messages: workLog(),
    });
    const answered = vi.fn();
    const calls = Promise.all([
      session.compact().then(answered),
      session.reviewPermission(LS).then(answered),
    ]);
    await held.reached.then(settle);
    expect(answered).not.toHaveBeenCalled();
    expect(loop.messages).toEqual(workLog());
    held.open();
    await calls;
    expect(loop.messages[0].content).toContain(SUMMARY);
  });

  test("that is refused leaves no record", async () => {
    const { session, audit } = await testSession({
      messages: workLog(),
      hustles: [compactionHustle({ limits: { inputBytes: 64 } })],
    });
    expect(await rejection(session.compact())).toMatchObject({
      name: "AdmissionError",
      reason: "input_too_large",
    });
    expect(await rejection(session.compact({ signal: AbortSignal.abort() }))).toMatchObject({
      reason: "canceled",
    });
    expect(await rejection(session.compact({ target: 1 }))).toMatchObject({ reason: "invalid_input" });
    expect((await session.reviewPermission(LS)).error).toMatchObject({ reason: "not_registered" });
    expect(await audit()).toEqual([]);
  });

  test("keeps the provider's error as the cause, and out of the audit trail", async () => {
    const cause = new Error("PROVIDER-TEXT");
    const { session, audit } = await testSession({ script: cause, messages: workLog() });
    const error = await rejection(session.compact());
    expect(error).toBeInstanceOf(RunError);
    expect(error).toMatchObject({ stage: "inference", reason: "provider_error", cause });
    const records = await audit();
    expect(records[1]).toMatchObject({
      type: "HustleFailed",
      runId: error.runId,
      stage: "inference",
      reason: "provider_error",
    });
    expect(JSON.stringify(records)).not.toMatch(/PROVIDER-TEXT|Never push|hand-over/);
  });

  test("runs its model call in its own caller's async context", async () => {
    const tenant = new AsyncLocalStorage();
    const seen = [];
    const script = () => (seen.push(tenant.getStore()), assessment());
    const { session } = await testSession({ script, hustleLimits: { blockingConcurrent: 1 } });
    await Promise.all(["a", "b", "c"].map((name) => tenant.run(name, () => session.reviewPermission(LS))));
    expect(seen).toEqual(["a", "b", "c"]);
  });
});

describe("the model", () => {
  test("of the current loop is resolved when the run gets its turn", async () => {
    const held = gate();
    const { session, loop, audit } = await testSession({
      script: heldAt(held),
      hustleLimits: { blockingConcurrent: 1 },
    });
    const verdicts = Promise.all([session.reviewPermission(LS), session.reviewPermission(LS)]);
    await held.reached;
    loop.setModel(scriptedModel(agreeable, { modelId: "second" }), { contextWindow: 50_000 });
    held.open();
    await verdicts;
    expect((await audit()).flatMap(({ model }) => model?.modelId ?? [])).toEqual(["scripted", "second"]);
  });

  test("that a definition names stays, whatever the loop's is", async () => {
    const named = scriptedModel(agreeable);
    const settings = { temperature: 0, providerOptions: { openai: { store: false } } };
    const { session, model } = await testSession({
      hustles: [permissionReviewHustle({ inference: { model: named, contextWindow: 9000 }, settings })],
    });
    await session.reviewPermission(LS);
    expect(model.calls).toHaveLength(0);
    expect(named.calls).toMatchObject([settings]);
  });

  test.each([() => Promise.reject(new Error("no key")), () => "gpt-5"])(
    "that cannot be resolved fails the run (%#)",
    async (model) => {
      const { session } = await testSession({ model, messages: workLog() });
      expect(await rejection(session.compact())).toMatchObject({
        stage: "model_resolution",
        reason: "no_model",
      });
    },
  );
});

describe.each([
  ["canceled", (controller) => controller.abort()],
  ["timeout", () => vi.advanceTimersByTime(1000)],
])("a run that ends as %s", (reason, interrupt) => {
  const hustles = [permissionReviewHustle({ timeoutMs: 1000 })];

  test.each([
    ["while its start is being written", "queue", (held) => ({ store: holding("HustleStarted", held) })],
    [
      "while its model is being resolved",
      "model_resolution",
      (held) => ({ model: () => held.pass().then(() => scriptedModel([])) }),
    ],
    ["during inference", "inference", (held) => ({ script: heldAt(held) })],
  ])("%s is recorded at stage %s", async (_, stage, setUp) => {
    vi.useFakeTimers();
    const held = gate();
    const controller = new AbortController();
    const { session, audit } = await testSession({ hustles, ...setUp(held) });
    const verdict = session.reviewPermission(LS, { signal: controller.signal });
    await held.reached;
    interrupt(controller);
    held.open();
    expect(await verdict).toMatchObject({ decision: "ask", reason: "unavailable", error: { stage, reason } });
    expect(await audit()).toMatchObject([{ type: "HustleStarted" }, { type: "HustleFailed", stage, reason }]);
    expect(vi.getTimerCount()).toBe(0);
  });

  test("while it gathers evidence says so, and runs no more tools", async () => {
    vi.useFakeTimers();
    const held = gate();
    const controller = new AbortController();
    const script = () => held.pass().then(() => ({ calls: [{ toolName: "stat", input: { path: "." } }] }));
    const { session } = await testSession({ hustles, script, workspace: tempFolder() });
    const submit = vi.spyOn(EvidencePool.prototype, "submit");
    onTestFinished(() => submit.mockRestore());
    const verdict = session.reviewPermission(LS, { signal: controller.signal });
    await held.reached;
    interrupt(controller);
    held.open();
    expect((await verdict).error.cause.reason).toBe(reason === "timeout" ? "deadline" : "canceled");
    expect(submit).not.toHaveBeenCalled();
  });

  test("while it waits for a turn never calls the model", async () => {
    vi.useFakeTimers();
    const controller = new AbortController();
    const { session, model } = await testSession({
      script: heldAt(gate()),
      messages: workLog(),
      hustles: [...hustles, compactionHustle()],
      hustleLimits: { blockingConcurrent: 1 },
    });
    session.compact().catch(() => {});
    await settle();
    const verdict = session.reviewPermission(LS, { signal: controller.signal });
    await settle();
    interrupt(controller);
    expect((await verdict).error).toMatchObject({ stage: "queue", reason });
    expect(model.calls).toHaveLength(1);
  });
});

test("a model that ignores its signal loses its slot, and its late result is dropped", async () => {
  vi.useFakeTimers();
  const held = gate();
  const { session, loop, audit } = await testSession({
    script: [() => held.pass().then(() => SUMMARY), assessment()],
    messages: workLog(),
    hustles: [compactionHustle({ timeoutMs: 1000 }), permissionReviewHustle()],
    hustleLimits: { blockingConcurrent: 1, blockingQueued: 0, workerDrainTimeoutMs: 500 },
  });
  const failed = rejection(session.compact());
  await vi.advanceTimersByTimeAsync(1499);
  expect(session.tree().lanes[0].runs).toMatchObject([{ state: "stopping" }]);
  await vi.advanceTimersByTimeAsync(1);
  expect(await failed).toMatchObject({ stage: "inference", reason: "timeout" });
  expect((await session.reviewPermission(LS)).decision).toBe("allow");
  held.open();
  await settle();
  expect(loop.messages).toEqual(workLog());
  expect((await audit()).map(({ type }) => type)).toEqual([
    "HustleStarted",
    "HustleFailed",
    "HustleStarted",
    "HustleCompleted",
  ]);
});

test("a finalizer that throws is a fault, not a second terminal record", async () => {
  const allowIf = () => {
    throw new Error("broken policy");
  };
  const { session, faults, audit } = await testSession({ review: { allowIf } });
  const verdict = await session.reviewPermission(LS);
  expect(verdict).toMatchObject({
    decision: "ask",
    reason: "unavailable",
    error: { stage: "finalization", reason: "internal" },
  });
  expect(faults).toEqual([verdict.error]);
  expect((await audit()).map(({ type }) => type)).toEqual(["HustleStarted", "HustleCompleted"]);
  expect(session.tree().lanes[0].runs).toEqual([]);
});

describe("a write", () => {
  test("that fails faults the session, cancels its runs, and is the last one", async () => {
    const attempts = [];
    const store = interceptedStore((types) => {
      attempts.push(...types);
      if (types.includes("Messages")) throw new Error("disk on fire");
    });
    const held = gate();
    const { session, loop, faults } = await testSession({ store, script: heldAt(held) });
    const running = session.reviewPermission(LS);
    await held.reached;
    const [first, waiting] = await Promise.all([
      rejection(loop.append(workLog())),
      rejection(loop.append(workLog())),
    ]);
    expect(first).toBeInstanceOf(StoreError);
    for (const error of [
      waiting,
      (await running).error,
      await rejection(session.compact()),
      await rejection(loop.context()),
      faults[0],
    ]) {
      expect(error).toBe(first);
    }
    expect(attempts).toEqual(["LoopOpened", "HustleStarted", "Messages"]);
  });

  test("of a terminal record that outlasts auditTimeoutMs voids the result", async () => {
    vi.useFakeTimers();
    const store = interceptedStore((types) => types.includes("HustleCompleted") && never());
    const { session, loop } = await testSession({
      store,
      messages: workLog(),
      hustleLimits: { auditTimeoutMs: 100 },
    });
    const failed = rejection(session.compact());
    await vi.advanceTimersByTimeAsync(100);
    expect(await failed).toMatchObject({
      stage: "terminal",
      reason: "timeout",
      cause: expect.any(StoreError),
    });
    expect(loop.messages).toEqual(workLog());
  });

  test("of a summary that outlasts finalizationTimeoutMs is still reported truly", async () => {
    vi.useFakeTimers();
    const held = gate();
    const { session } = await testSession({
      store: holding("Compaction", held),
      messages: workLog(),
      hustleLimits: { finalizationTimeoutMs: 10 },
    });
    const result = session.compact();
    await vi.advanceTimersByTimeAsync(1000);
    held.open();
    expect((await result).status).toBe("compacted");
  });
});

test("a listener that throws or rejects becomes a fault, and stops nothing", async () => {
  const { session, faults } = await testSession();
  const last = vi.fn();
  session.on("reviewed", () => {
    throw new Error("thrown");
  });
  session.on("reviewed", () => Promise.reject(new Error("rejected")));
  session.on("reviewed", last);
  session.on("fault", () => Promise.reject(new Error("and this one too")));
  expect((await session.reviewPermission(LS)).decision).toBe("allow");
  await settle();
  expect(last).toHaveBeenCalledOnce();
  expect(faults.map(({ reason, cause }) => `${reason} ${cause.message}`)).toEqual([
    "listener thrown",
    "listener rejected",
  ]);
});
