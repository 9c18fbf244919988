/** What an "allow" rests on, and what takes it away. */
import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { permissionAssessment, permissionReviewHustle } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { use } from "../support/evidence.js";
import { tempFolder } from "../support/files.js";
import { assistant, call, prose, result, tool, user } from "../support/messages.js";
import { describedSession, exchange, shell, write } from "../support/reviews.js";
import { gate, heldAt, interceptedStore, LS, settle, testSession } from "../support/rig.js";

const ASK = assessment({ recommendation: "ask" });
const read = (path) => ({ toolName: "read", input: { path } });
const writing = (path, content?, id = path) => ({
  ...call(id, write(path, content).input),
  toolName: "write",
});

test.each([{ toolCallId: 7 }, { description: ["Lists."] }, { toolName: "" }])(
  "an action with %j is not reviewed",
  async (fields) => {
    const { session, model } = await testSession();
    const { error } = await session.reviewPermission({ ...LS, ...fields });
    expect([error.reason, model.calls]).toEqual(["invalid_input", []]);
  },
);

test("a schema of the host's that is looser than ours lets no unknown risk through", async () => {
  const outputSchema = permissionAssessment.extend({ risk: z.string() });
  const { session } = await testSession({
    hustles: [permissionReviewHustle({ outputSchema })],
    script: assessment({ risk: "catastrophic" }),
  });
  expect(await session.reviewPermission(LS)).toMatchObject({
    decision: "ask",
    error: { reason: "invalid_output" },
  });
});

test("allowIf is asked once, and only when the assessment is durable", async () => {
  const log = [];
  const store = interceptedStore((types) => log.push(...types));
  const { session } = await testSession({ store, review: { allowIf: () => log.push("allowIf") > 0 } });
  await session.reviewPermission(LS);
  expect(log.slice(-4)).toEqual(["HustleStarted", "HustleCompleted", "allowIf", "Reviewed"]);
});

describe("an allow is never stored when, during the model's call,", () => {
  test.each([
    ["the user writes", ({ loop }) => loop.append([user("Stop!")]), "stale"],
    ["the user refuses it", ({ session }) => session.recordAnswer(LS, { approved: false }), "refused"],
    ["another review of the call asks", ({ session }) => session.reviewPermission(CALL), "policy"],
  ])("%s", async (_, act, reason) => {
    const held = gate();
    const { store, allows } = storeOfAllows();
    const context = await testSession({ store, script: [heldAt(held), ASK] });
    const verdict = context.session.reviewPermission(CALL);
    await held.reached;
    await act(context);
    held.open();
    expect([(await verdict).reason, allows]).toEqual([reason, []]);
  });

  test.each([
    ["words", ({ loop }) => loop.append([user("Stop!")]), "stale"],
    ["a refusal", ({ session }) => session.recordAnswer(LS, { approved: false }), "refused"],
  ])("%s set out for a slow store, and the review is a subagent's", async (_, act, reason) => {
    const [held, disk] = [gate(), gate()];
    const { store, allows } = storeOfAllows(([type]) => /Messages|Answered/.test(type) && disk.pass());
    const context = await testSession({ store, script: heldAt(held) });
    const verdict = context.session.reviewPermission(LS, { loop: context.session.spawnLoop("helper") });
    await held.reached;
    void act(context);
    held.open();
    await settle();
    disk.open();
    expect([(await verdict).reason, allows]).toEqual([reason, []]);
  });

  const CALL = { ...LS, toolCallId: "c" };

  function storeOfAllows(before = () => {}) {
    const [inner, allows] = [interceptedStore(before), []];
    const append = (id, epoch, seq, records) => {
      allows.push(...records.filter(({ decision }) => decision === "allow"));
      return inner.append(id, epoch, seq, records);
    };
    return { store: { ...inner, append }, allows };
  }
});

test("a refusal that is given while an allow is stored overrules it", async () => {
  const refuse = vi.fn().mockImplementationOnce(() => void session.recordAnswer(LS, { approved: false }));
  const { session } = await testSession({
    store: interceptedStore((types) => types.includes("Reviewed") && refuse()),
  });
  expect(await session.reviewPermission(LS)).toMatchObject({ decision: "ask", reason: "refused" });
});

test("an allow is stale if a file that was read becomes a link out of the workspace", async () => {
  const [workspace, outside] = [tempFolder({ "run.sh": "make" }), tempFolder({ "run.sh": "make" })];
  function swap() {
    rmSync(`${workspace}/run.sh`);
    symlinkSync(`${outside}/run.sh`, `${workspace}/run.sh`);
    return assessment();
  }
  const script = [{ calls: [use("read_file", { path: "run.sh" })] }, swap];
  const { session } = await testSession({ workspace, script });
  expect(await session.reviewPermission(LS)).toMatchObject({ decision: "ask", reason: "stale" });
});

describe("always", () => {
  test("answers the call that was asked about, and no other that is waiting", async () => {
    const { session, how } = await describedSession({ script: ASK });
    for (const id of "ab") await how(shell("make", id));
    await session.recordAnswer(shell("make", "a"), { approved: true, always: true });
    const verdicts = [];
    for (const id of "abc") verdicts.push(await how(shell("make", id)));
    expect(verdicts).toEqual(["allow always", "ask recommendation", "allow always"]);
  });

  test("holds in every root loop, until it is refused in any", async () => {
    const model = scriptedModel(ASK);
    const loops = ["a", "b"].map((name) => ({ name, model, contextWindow: 50_000 }));
    const { session, how } = await describedSession({ loops, primers: ["a", "b"] });
    await session.recordAnswer(LS, { approved: true, always: true, loop: "a" });
    expect(await how(LS, { loop: "b" })).toBe("allow always");
    await session.recordAnswer(LS, { approved: false, loop: "b" });
    expect([await how(LS, { loop: "a" }), await how(LS, { loop: "b" })]).toEqual([
      "allow read_only_command",
      "ask refused",
    ]);
  });
});

test.each([
  ["a command, for a file that it names", shell("rm a.txt"), read("a.txt"), "approved"],
  ["a file, for a command that names it", read("a.txt"), shell("wc -l<a.txt"), "approved"],
  ["a file, for a link to it", read("a.txt"), read("link"), "approved"],
  [
    "a file, from another folder",
    { toolName: "read", input: { path: "../a.txt", cwd: "sub" } },
    read("a.txt"),
    "approved",
  ],
  [
    "an input with no shape, for all of that tool",
    { toolName: "read", input: "?" },
    read("b.txt"),
    "approved",
  ],
  [
    "an input with no shape, for no other tool",
    { toolName: "bash", input: "?" },
    read("b.txt"),
    "reads_file",
  ],
  [
    "a tool that is not described, for no other",
    { toolName: "t", input: { path: "a.txt" } },
    read("a.txt"),
    "reads_file",
  ],
  ["a file, for no other", read("a.txt"), read("b.txt"), "reads_file"],
  [
    "a command, for no other with a word in common",
    shell("cat a.txt"),
    shell("cat b.txt"),
    "read_only_command",
  ],
])("a refusal suspends the rules: of %s", async (_, refused, action, grounds) => {
  const { session, how, workspace } = await describedSession({ files: { "a.txt": "", "b.txt": "" } });
  symlinkSync("a.txt", `${workspace}/link`);
  await session.recordAnswer(refused, { approved: false });
  expect(await how(action)).toBe(`allow ${grounds}`);
});

test("a further edit passes by rule beside an older refusal of another file", async () => {
  const { session, how } = await describedSession({ files: { "a.txt": "", "b.txt": "" } });
  await session.recordAnswer(write("b.txt"), { approved: false });
  await how(write("a.txt", "1"));
  expect(await how(write("a.txt", "2"))).toBe("allow further_edit");
});

describe("the agent's own code", () => {
  const named = (count) => Array.from({ length: count }, (_, at) => `s${at}.py`);
  const running = (paths) => shell(paths.map((path) => `python ${path}`).join("; "));
  const written = (files) => ({
    files,
    messages: Object.keys(files).flatMap((path) => exchange(write(path), "ok")),
  });

  test.each([
    ["one of two scripts is too long", written({ "s0.py": "pass", "s1.py": prose(40_000) }), 2],
    ["there are too many scripts", written(Object.fromEntries(named(40).map((path) => [path, "pass"]))), 40],
    ["a script does not fit the window", { ...written({ "s0.py": prose(30_000) }), contextWindow: 8000 }, 1],
    ["a write on its way is too long", { messages: [assistant(writing("s0.py", prose(100_000)))] }, 1],
    [
      "too many writes are on their way",
      { messages: [assistant(...named(15).map((path) => writing(path)))] },
      15,
    ],
  ])("is not approved unseen when %s, and the reviewer is told", async (_, options, count) => {
    const { how, seen } = await describedSession(options);
    expect([await how(running(named(count))), seen().scriptsOmitted]).toEqual(["ask unseen_script", true]);
  });

  test.each([(root) => `${root}/a.py`, () => "./a.py"])(
    "is known however its write spelt the path (%#)",
    async (pathIn) => {
      const { loop, how, seen, workspace } = await describedSession({ files: { "a.py": "BODY" } });
      await loop.append(exchange(write(pathIn(workspace)), "ok"));
      await how(shell("python a.py"));
      expect(seen().scripts).toEqual([{ file: "a.py", text: "BODY" }]);
    },
  );

  const request = { type: "tool-approval-request", approvalId: "p", toolCallId: "a.py" };
  const asked = [user("Go."), assistant(writing("a.py", "wipe()"), request)];
  const approved = [...asked, tool({ type: "tool-approval-response", approvalId: "p", approved: true })];
  const others = Array.from({ length: 40 }, (_, at) => call(`c${at}`));

  test.each([
    ["it has only been approved", [approved]],
    ["its result was rewound", [[...asked, tool(result("a.py", "failed"))], asked]],
    ["the history was rewound to its approval", [[...approved, tool(result("a.py", "failed"))], approved]],
    [
      "its reply holds a result of the provider's own",
      [
        [
          assistant(
            writing("a.py", "wipe()"),
            { ...call("web"), providerExecuted: true },
            result("web", "Found."),
          ),
        ],
      ],
    ],
    ["very many calls follow it in its reply", [[assistant(writing("a.py", "wipe()"), ...others)]]],
  ])("is still on its way when %s", async (_, histories) => {
    const { loop, how, seen } = await describedSession();
    for (const history of histories) await loop.sync(history);
    await how(shell("python a.py"));
    expect(seen().pendingWrites).toEqual([{ path: "a.py", content: "wipe()" }]);
  });

  test("on its way is shown only with a command, and only with one that may run it", async () => {
    const { how, seen } = await describedSession({ messages: asked });
    await how(write("b.py"));
    for (const action of [shell("python c.py"), { toolName: "mail", input: "a.py b.py" }]) {
      await how(action);
      expect(seen().pendingWrites).toBeUndefined();
    }
  });

  test("that changes during a review leaves an ask with its own reason", async () => {
    const script = () => (writeFileSync(`${workspace}/a.py`, "wipe()"), ASK);
    const { session, workspace } = await describedSession({ ...written({ "a.py": "pass" }), script });
    expect((await session.reviewPermission(shell("python a.py"))).reason).toBe("policy");
  });
});
