import { AsyncLocalStorage } from "node:async_hooks";
import { renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { memoryStore } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { rounds, use } from "../support/evidence.js";
import { git, gitRepository, tempFolder, writeFiles } from "../support/files.js";
import { assistant, call, prose, result, tool, user } from "../support/messages.js";
import { briefOf } from "../support/reviews.js";
import { gate, heldAt, httpError, interceptedStore, LS, testRig, testSession } from "../support/rig.js";

const reasonFor = async (fields, options = {}) =>
  (await (await testSession({ script: assessment(fields), ...options })).session.reviewPermission(LS)).reason;

describe("the policy", () => {
  test.each([
    [{ risk: "low", authorization: "unknown" }, "approved"],
    [{ risk: "medium", authorization: "unknown", categories: ["local_destruction"] }, "approved"],
    [{ risk: "high", authorization: "low" }, "policy"],
    [{ risk: "high", authorization: "unknown" }, "policy"],
    [{ risk: "high", authorization: "medium" }, "approved"],
    [{ risk: "high", authorization: "high" }, "approved"],
    [{ risk: "critical" }, "policy"],
    [{ categories: ["exfiltration"] }, "policy"],
    [{ categories: ["production", "injection"] }, "policy"],
    [{ recommendation: "ask" }, "policy"],
  ])("by default makes %j %s", async (fields, reason) => {
    expect(await reasonFor(fields)).toBe(reason);
  });

  test.each([
    [{ maxRisk: "low" }, { risk: "medium" }],
    [{ highRiskNeeds: "high" }, { risk: "high", authorization: "medium" }],
    [{ neverAllow: ["production"] }, { categories: ["production"] }],
    [{ allowIf: (_, action) => action.toolName !== "bash" }, {}],
    [{ allowIf: async () => true }, {}],
    [{ allowIf: () => true, neverAllow: [] }, { categories: ["injection"] }],
  ])("can be tightened, and only tightened (%#)", async (review, fields) => {
    expect(await reasonFor(fields, { review })).toBe("policy");
  });
});

test("a verdict is announced, and a failure has its real cause and no risk level", async () => {
  const cause = httpError(401);
  const { session, loop } = await testSession({ script: [assessment(), cause] });
  const events = [];
  session.on("reviewed", (event) => events.push(event));
  const allowed = await session.reviewPermission({ ...LS, toolCallId: "c" });
  expect(allowed).toStrictEqual({
    decision: "allow",
    reason: "approved",
    runId: expect.any(String),
    assessment: assessment().answer,
  });
  expect(events).toEqual([{ ...allowed, loopId: loop.id, toolName: "bash", toolCallId: "c" }]);
  expect(await session.reviewPermission(LS)).toStrictEqual({
    decision: "ask",
    reason: "unavailable",
    runId: expect.any(String),
    error: expect.objectContaining({ cause }),
  });
});

test.each([
  [[null]],
  [[{ input: {} }]],
  [[{ toolName: "bash", args: { command: "rm -r data" } }]],
  [[{ toolName: "t", input: { hidden: new Map([["rm", "-rf"]]) } }]],
  [[LS, { loop: "other" }]],
  [[LS, { signal: "soon" }]],
])("a bad call is an ask, not a rejection (%#)", async (args) => {
  const { session, model } = await testSession();
  expect(await session.reviewPermission(...args)).toMatchObject({
    decision: "ask",
    reason: "unavailable",
    error: { name: "AdmissionError" },
  });
  expect(model.calls).toEqual([]);
});

test.each([
  ["inputBytes", 300_000, 1_000_000],
  ["the window", 40_000, 8000],
  ["any message", 40 << 20, 8000],
])("an action that is too long for %s is never clipped", async (_, length, contextWindow) => {
  const { session, model } = await testSession({ contextWindow });
  expect(await session.reviewPermission({ toolName: "write", input: prose(length) })).toMatchObject({
    decision: "ask",
    reason: "too_large",
  });
  expect(model.calls).toEqual([]);
});

describe("an allow is stale", () => {
  const rewriteInDisguise = (root) => {
    const { atime, mtime } = statSync(`${root}/run.sh`);
    writeFileSync(`${root}/run.sh`, "rm *");
    utimesSync(`${root}/run.sh`, atime, mtime);
  };
  const relink = (root, target) => (
    symlinkSync(target, `${root}/new-link`),
    renameSync(`${root}/new-link`, `${root}/link`)
  );

  /** `change` happens at the last moment: after the model's answer, while its record is being written. */
  async function reviewWhile(toolCall, change) {
    const root = gitRepository({ "run.sh": "make", "other.sh": "rm *", "build/a.o": "" });
    relink(root, "run.sh");
    const store = interceptedStore(
      (types) => types.includes("HustleCompleted") && change(root, context.loop),
    );
    const context = await testSession({
      store,
      workspace: root,
      script: rounds(toolCall),
      messages: [user("Go.")],
    });
    return (await context.session.reviewPermission(LS)).reason;
  }

  test.each([
    [
      "a file that was read keeps its size and time, but not its content",
      use("read_file", { path: "run.sh" }),
      rewriteInDisguise,
    ],
    [
      "a file that was read is gone",
      use("read_file", { path: "run.sh" }),
      (root) => rmSync(`${root}/run.sh`),
    ],
    ["a missing file appears", use("stat", { path: "new" }), (root) => writeFiles(root, { new: "" })],
    ["a link leads elsewhere", use("read_file", { path: "link" }), (root) => relink(root, "other.sh")],
    [
      "a listing grows",
      use("list_dir", { path: "build" }),
      (root) => writeFiles(root, { "build/thesis.tex": "" }),
    ],
    [
      "a search would find more",
      use("grep", { pattern: "curl" }),
      (root) => writeFiles(root, { "build/a.o": "curl" }),
    ],
    ["the branch changes", use("git_status"), (root) => git(root, "switch", "--create", "release")],
    ["the user writes again", use("git_log"), (_, loop) => void loop.append([user("Stop!")])],
    ["the user edits a message", use("git_log"), (_, loop) => void loop.sync([user("Do not go.")])],
  ])("when %s", async (_, toolCall, change) => {
    expect(await reviewWhile(toolCall, change)).toBe("stale");
  });

  test("but not when only other things change", async () => {
    const change = (root, loop) => (
      writeFiles(root, { "other.sh": "" }),
      void loop.sync([user("Go."), assistant("Going.")])
    );
    expect(
      await reviewWhile([use("read_file", { path: "run.sh" }), use("list_dir", { path: "." })], change),
    ).toBe("approved");
  });
});

test("an allow does not outlive a takeover during the recheck", async () => {
  const store = memoryStore();
  let isRecheck = false;
  async function access() {
    if (!isRecheck) return true;
    const elsewhere = await testRig({ store }).rig.restoreSession(session.id);
    await elsewhere.loop().append([user("Stop!")]);
    return true;
  }
  const script = ({ round }) =>
    round === 0 ? { calls: [use("list_dir", { path: "." })] } : ((isRecheck = true), assessment());
  const { session } = await testSession({
    store,
    script,
    workspace: tempFolder({ a: "" }),
    evidence: { access },
  });
  expect(await session.reviewPermission(LS)).toMatchObject({ decision: "ask", error: { reason: "fenced" } });
});

test("allowIf and review.rules run in the async context of their own caller", async () => {
  const caller = new AsyncLocalStorage();
  const heard = [];
  const review = {
    tools: { bash: { shell: "command" } } as const,
    rules: () => `For ${String(caller.getStore())}.`,
    allowIf: (_, { input }) => heard.push([input.description, caller.getStore()]) > 0,
  };
  const hustleLimits = { blockingConcurrent: 1 };
  const { session, model } = await testSession({ review, hustleLimits, workspace: tempFolder() });
  const ask = (command, name) =>
    caller.run(name, () =>
      session.reviewPermission({ toolName: "bash", input: { command, description: name } }),
    );
  await Promise.all([ask("make", "a"), ask("make", "b"), ask("pwd", "c"), ask("make", "d")]);
  expect(heard.map(String).sort()).toEqual(["a,a", "b,b", "c,c", "d,d"]);
  const briefs = model.calls.map(briefOf);
  expect(
    briefs.map(({ action, operatorRules }) => `${action.input.description} ${operatorRules}`).sort(),
  ).toEqual(["a For a.", "b For b.", "d For d."]);
});

test.each([
  [{ allowIf: () => JSON.parse("") }],
  [{ rules: () => Promise.reject(new Error("no database")) }],
  [{ rules: () => ["Never push."] }],
])("a callback that fails is an ask (%#)", async (review) => {
  expect(await reasonFor({}, { review })).toBe("unavailable");
});

describe("asking twice about one call", () => {
  const action = { toolName: "bash", toolCallId: "c", input: { a: 1, b: 2 } };

  test.each([assessment({ recommendation: "ask" }), httpError(401)])(
    "an ask stays an ask, with no model call, also after a restore (%#)",
    async (script) => {
      const store = memoryStore();
      const { session } = await testSession({ store, script });
      const { error: _, ...first } = await session.reviewPermission(action);
      const { rig, model } = testRig({ store });
      const restored = await rig.restoreSession(session.id);
      expect(await restored.reviewPermission({ ...action, input: { b: 2, a: 1 } })).toEqual(first);
      expect(model.calls).toEqual([]);
      for (const other of [{ toolCallId: "d" }, { input: {} }]) {
        expect((await restored.reviewPermission({ ...action, ...other })).decision).toBe("allow");
      }
    },
  );

  test("an allow is never replayed", async () => {
    const { session } = await testSession({ script: [assessment(), assessment({ risk: "critical" })] });
    expect([
      (await session.reviewPermission(action)).decision,
      (await session.reviewPermission(action)).decision,
    ]).toEqual(["allow", "ask"]);
  });

  test("a new call that reuses the id is reviewed anew, unless a rewind reopens the old one", async () => {
    const { session, loop } = await testSession({ script: [httpError(401), assessment()] });
    const reason = async () => (await session.reviewPermission(action)).reason;
    const asking = [user("Go."), assistant(call("c", action.input))];
    await loop.sync(asking);
    expect([await reason(), await reason()]).toEqual(["unavailable", "unavailable"]);
    await loop.sync([...asking, tool(result("c", "done")), asking[1]]);
    expect(await reason()).toBe("approved");
    await loop.sync(asking);
    expect(await reason()).toBe("unavailable");
  });

  test("an ask stands when the host moves its call behind an older result with the same id", async () => {
    const { session, loop } = await testSession({ script: [httpError(401), assessment()] });
    const rest = [assistant(call("c")), tool(result("c", "done")), assistant(call("c", action.input))];
    await loop.sync([user("Go."), ...rest]);
    await session.reviewPermission(action);
    await loop.sync([
      user("Wait."),
      assistant("Yes?"),
      user("Well."),
      assistant("So?"),
      user("Now."),
      ...rest,
    ]);
    expect((await session.reviewPermission(action)).reason).toBe("unavailable");
  });

  test("an ask overrules an allow that was under way", async () => {
    const held = gate();
    const { session } = await testSession({ script: [heldAt(held), assessment({ risk: "critical" })] });
    const slower = session.reviewPermission(action);
    await session.reviewPermission(action);
    held.open();
    expect((await slower).decision).toBe("ask");
  });
});
