import { AsyncLocalStorage } from "node:async_hooks";
import { expect, onTestFinished, test } from "vitest";
import { EvidencePool } from "../../dist/evidence/pool.js";
import { tempFolder } from "../support/files.js";
import { gate, never, rejection } from "../support/rig.js";

function errands(options = {}, root = tempFolder({ a: "one", "a.token": "HUSH" })) {
  const pool = new EvidencePool(
    [],
    { workers: 1, allowedKinds: ["fs.read"], secrets: ["*.token"], ...options },
    2000,
  );
  onTestFinished(() => pool.close());
  const bindings = { sessionId: "s", loopId: "l", readWorkspace: { root } };
  return (name, input?, signal?) =>
    pool.run({ module: "../test/support/errands.js", name, input, bindings, toolName: "bash" }, signal);
}

test("an errand runs on a worker, under the rig's policy, in a pool with no tools", async () => {
  const run = errands();
  const { text, threadId } = await run("read", "a");
  expect([text, threadId > 0]).toEqual(["one", true]);
  expect((await rejection(run("read", "a.token"))).reason).toBe("access_refused");
  expect((await rejection(run("read", "../a"))).reason).toBe("containment_refused");
  expect((await rejection(errands({ allowedKinds: [] })("read", "a"))).reason).toBe("forbidden_capability");
});

test("access is asked about each need, in the async context of the errand's caller", async () => {
  const tenant = new AsyncLocalStorage();
  const run = errands({ access: ({ needs: [need] }) => need.path === tenant.getStore() });
  const answers = await Promise.all(
    ["/a", "/b"].map((own) => tenant.run(own, () => run("ask", ["/a", "/b"]))),
  );
  expect(answers).toEqual([
    [true, false],
    [false, true],
  ]);
});

test("an errand can be canceled while access keeps it waiting", async () => {
  const asked = gate();
  const controller = new AbortController();
  const done = errands({ access: () => (void asked.pass(), never()) })("ask", ["/a"], controller.signal);
  await asked.reached;
  controller.abort();
  expect((await rejection(done)).reason).toBe("canceled");
});

test("an errand that takes its worker down fails alone", async () => {
  const run = errands();
  expect((await rejection(run("exit"))).reason).toBe("worker_lost");
  expect((await run("read", "a")).text).toBe("one");
});
