/** The tree by itself, with invocations that no facility makes, and nothing above it to check them first. */
import assert from "node:assert";
import { getEventListeners } from "node:events";
import { compactionHustle, StoreError } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Work } from "../../dist/actors/work.js";
import { specOf } from "../../dist/definition/hustle.js";
import { Throttles } from "../../dist/inference/throttles.js";
import { RigCapacity } from "../../dist/lanes/rig-capacity.js";
import { Supervisor } from "../../dist/supervisor/supervisor.js";
import { gate, heldAt, httpError, never, rejection, settle } from "../support/rig.js";
import { sleep, times } from "../support/traffic.js";

function tree({
  script = "Done.",
  capacity = new RigCapacity(100),
  concurrent = 1,
  write,
  tearDown,
  ...hustle
} = {}) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const model = scriptedModel(script);
  const spec = specOf(compactionHustle({ timeoutMs: 1000, ...hustle }));
  const [records, faults] = [[], []];
  const steps = {
    idle: vi.fn(async () => {}),
    flush: async () => {},
    tearDown: vi.fn(async () => tearDown?.()),
    onStopped: vi.fn(),
  };
  const lane = (name) => ({ name, concurrent, queued: 10, capacity });
  const context = {
    sessionId: "session",
    tenant: "tenant",
    throttles: new Throttles(),
    limits: { finalizationTimeoutMs: 100, workerDrainTimeoutMs: 100 },
    reportFault: (fault) => faults.push(fault),
    async record(record, beside = []) {
      await write?.(record);
      records.push(record, ...beside);
    },
  };
  const supervisor = new Supervisor(
    { blocking: lane("blocking"), background: lane("background") },
    context,
    steps,
  );
  const invoke = (overrides?) =>
    supervisor.invoke({
      spec,
      loop: { id: "loop", resolveModel: () => model },
      input: "Go.",
      validate: (output) => output,
      finalize: (outcome) => outcome,
      ...overrides,
    });
  const states = () => supervisor.snapshot().lanes.flatMap(({ runs }) => runs.map(({ state }) => state));
  return { supervisor, invoke, model, records, faults, steps, states };
}

describe("the supervisor refuses, with no record,", () => {
  const fault = new StoreError("disk_full", "No room");

  test.each([
    ["an aborted call", "canceled", { signal: AbortSignal.abort() }, () => {}],
    ["an input that is too large", "input_too_large", { input: "x".repeat(65) }, () => {}],
    [
      "all after a fault",
      "disk_full",
      {},
      (supervisor) => supervisor.send({ type: "faulted", error: fault }),
    ],
    ["all after a shutdown", "closed", {}, (supervisor) => supervisor.shutdown()],
  ])("%s", async (_, reason, overrides, before) => {
    const { supervisor, invoke, records } = tree({ limits: { inputBytes: 64 } });
    await before(supervisor);
    expect((await rejection(invoke(overrides))).reason).toBe(reason);
    expect(records).toEqual([]);
  });

  test("and gives a fault as its reason from then on", async () => {
    const { supervisor } = tree();
    supervisor.send({ type: "faulted", error: fault });
    await supervisor.shutdown();
    expect(supervisor.refusal).toBe(fault);
  });
});

test("an input of exactly inputBytes is taken", async () => {
  const { invoke } = tree({ limits: { inputBytes: 64 } });
  expect((await invoke({ input: "é".repeat(32) })).ok).toBe(true);
});

test("a shutdown takes each step once, however it is asked for again", async () => {
  const [idle, hook] = [gate(), gate()];
  const { supervisor, steps } = tree({ tearDown: hook.pass });
  steps.idle.mockImplementation(() => idle.pass());
  void supervisor.shutdown(true);
  void supervisor.shutdown();
  await hook.reached;
  void supervisor.shutdown(true);
  idle.open();
  await settle();
  expect(supervisor.snapshot().state).toBe("tearing_down");
  hook.open();
  await supervisor.shutdown();
  await settle();
  expect(Object.values(steps).flatMap((step) => step.mock?.calls.length ?? [])).toEqual([1, 1, 1]);
});

describe("a run", () => {
  test("whose start cannot be written is finalized with that error, and calls no model", async () => {
    const error = new StoreError("unavailable", "Down");
    const { invoke, model } = tree({ write: () => Promise.reject(error) });
    expect(await invoke()).toMatchObject({ ok: false, error });
    expect(model.calls).toEqual([]);
  });

  test("times out at `notAfter`, and says how long it took and how long the model was silent", async () => {
    const { invoke, records } = tree({ script: heldAt(gate()) });
    await vi.advanceTimersByTimeAsync(50);
    const outcome = invoke({ notAfter: performance.now() + 300 });
    await vi.advanceTimersByTimeAsync(300);
    expect(await outcome).toMatchObject({ error: { reason: "timeout" }, silentMs: 300 });
    expect(records[1].durationMs).toBe(300);
  });

  test("that is interrupted in a plain call has no cause to give", async () => {
    const { invoke } = tree({ script: heldAt(gate()) });
    const outcome = invoke();
    await vi.advanceTimersByTimeAsync(1000);
    expect((await outcome).error).not.toHaveProperty("cause");
  });

  test("that is stopping ends when the model answers, and not on a second cancellation", async () => {
    const held = gate();
    const controller = new AbortController();
    const { supervisor, invoke, states } = tree({ script: () => held.pass().then(() => "Late.") });
    const outcome = invoke({ signal: controller.signal });
    await held.reached;
    controller.abort();
    void supervisor.shutdown();
    await settle();
    expect(states()).toEqual(["stopping"]);
    held.open();
    expect((await outcome).error.reason).toBe("canceled");
  });

  test("writes a facility's records beside its completion alone, and lets go of its signal", async () => {
    const { signal } = new AbortController();
    const { invoke, records } = tree({ script: ["Done.", httpError(400)] });
    const recordsBeside = ({ restsOnEvidence }) => [{ type: `Beside ${restsOnEvidence}` }];
    await invoke({ signal, recordsBeside });
    await invoke({ signal, recordsBeside });
    expect(records.map(({ type }) => type).join()).toBe(
      "HustleStarted,HustleCompleted,Beside false,HustleStarted,HustleFailed",
    );
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  test("takes an unforeseen error in its work for an internal one", async () => {
    const cause = new Error("bug");
    const perform = vi.spyOn(Work.prototype, "perform").mockRejectedValue(cause);
    onTestFinished(() => perform.mockRestore());
    expect((await tree().invoke()).error).toMatchObject({ reason: "internal", cause });
  });
});

describe("a finalizer", () => {
  const cause = new Error("bug");

  test.each([
    ["throws", "internal", () => assert.fail(cause)],
    ["rejects", "internal", () => Promise.reject(cause)],
    ["never ends", "timeout", never],
  ])("that %s is a fault, and its run's work is stopped", async (_, reason, finalize) => {
    const { invoke, model, faults, records, states } = tree();
    const failed = rejection(invoke({ finalize }));
    await vi.advanceTimersByTimeAsync(100);
    expect(await failed).toMatchObject({ stage: "finalization", reason });
    expect([faults, records.length, states()]).toEqual([[await failed], 2, []]);
    expect(model.calls[0].abortSignal.aborted).toBe(true);
  });

  test("is waited for at a shutdown, while the work that it started is told to stop", async () => {
    const held = gate();
    const { supervisor, invoke, model } = tree();
    const result = invoke({ finalize: (outcome) => held.pass().then(outcome.isEvidenceUnchanged) });
    await held.reached;
    expect(model.calls[0].abortSignal.aborted).toBe(false);
    void supervisor.shutdown();
    expect(model.calls[0].abortSignal.aborted).toBe(true);
    held.open();
    expect(await result).toBe(true);
  });
});

test.each([
  ["after an empty answer", "once", "", 2],
  ["after a refusal", "once", { finishReason: "content-filter" }, 1],
  ['under "never"', "never", "", 1],
  ["if the wait would end at the deadline", "once", httpError(503, { headers: { "retry-after": "1" } }), 1],
])("the attempts %s", async (_, retry, script, attempts) => {
  const { invoke, model } = tree({ script, retry });
  expect((await invoke()).error.reason).not.toBe("timeout");
  expect(model.calls).toHaveLength(attempts);
});

describe("turns", () => {
  test("that the rig has yet to grant count against the lane's limit", async () => {
    const capacity = new RigCapacity(0);
    const { invoke, states } = tree({ capacity, concurrent: 2, script: never });
    times(4, () => void invoke());
    await settle();
    times(4, () => capacity.release());
    expect(states()).toEqual(["working", "working", "waiting", "waiting"]);
  });

  test.each(["before", "after"])("skip a run that was canceled %s its start was durable", async (when) => {
    const controller = new AbortController();
    const { invoke, model } = tree({ script: () => sleep(10).then(() => "Done.") });
    const outcomes = [invoke(), invoke({ signal: controller.signal }), invoke()];
    if (when === "after") await settle();
    controller.abort();
    await vi.advanceTimersByTimeAsync(20);
    expect((await Promise.all(outcomes)).map(({ ok }) => ok)).toEqual([true, false, true]);
    expect(model.calls).toHaveLength(2);
  });

  test("go back to the rig if no run is left to take them", async () => {
    const capacity = new RigCapacity(0);
    const controller = new AbortController();
    const { invoke, faults } = tree({ capacity });
    const canceled = invoke({ signal: controller.signal });
    await settle();
    controller.abort();
    await canceled;
    capacity.release();
    expect([(await invoke()).ok, faults]).toEqual([true, []]);
  });

  test("that are handed straight back do not deepen the stack", () => {
    const capacity = new RigCapacity(0);
    let [depth, deepest] = [0, 0];
    function send() {
      deepest = Math.max(deepest, ++depth);
      capacity.release();
      depth--;
    }
    times(3, () => capacity.request({ name: "blocking", tenant: "", send }));
    capacity.release();
    expect(deepest).toBe(1);
  });
});
