import { memoryStore } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { user } from "../support/messages.js";
import { asking, describedSession, shell, TOOLS, write } from "../support/reviews.js";
import { interceptedStore, testRig } from "../support/rig.js";

const READ = { toolName: "read", input: { path: "a.txt" } };
const use = (toolName) => ({ toolName, input: {} });
const files = { "a.txt": "", "b.txt": "", ".env": "KEY=1", "package.json": "{}" };

test("what a rule can prove needs no model, and the rest does", async () => {
  const { how, model } = await describedSession({ files });
  const byRule = [
    READ,
    shell("cat a.txt | wc -l"),
    use("todo"),
    use("ask_user"),
    use("refund"),
    shell("rm -rf /"),
  ];
  expect(await Promise.all(byRule.map((action) => how(action)))).toEqual([
    "allow reads_file",
    "allow read_only_command",
    "allow allow_tool",
    "allow answer_tool",
    "ask ask_tool",
    "ask wipes_root",
  ]);
  expect(model.calls).toEqual([]);
  for (const action of [shell("cat .env"), shell("make"), use("other"), use("constructor")]) {
    expect(await how(action)).toBe("allow approved");
  }
});

test("the order is the floor, a refusal, an ask tool, always, the other rules", async () => {
  const { how, session } = await describedSession({ files });
  const actions = [shell("rm -rf ~"), use("refund"), READ];
  const after = async (answer) => {
    for (const action of actions) await session.recordAnswer(action, answer);
    return Promise.all(actions.map((action) => how(action)));
  };
  expect(await after({ approved: false })).toEqual(["ask wipes_home", "ask refused", "ask refused"]);
  expect(await after({ approved: true, always: true })).toEqual([
    "ask wipes_home",
    "ask ask_tool",
    "allow always",
  ]);
});

test("no rule allows a refused command or file in another form, until the refusal is lifted", async () => {
  const { how, session, seen } = await describedSession({ files: { ...files, "c.txt": "" } });
  const cat = (command, description) => ({ toolName: "bash", input: { command, description } });
  const refused = [write("a.txt", "NO"), cat("cat b.txt", "Read it")];
  for (const action of refused) await session.recordAnswer(action, { approved: false });
  const near = [
    write("a.txt", "fine"),
    write("./a.txt", "NO"),
    cat("cat b.txt", "Look"),
    shell("cat  './b.txt'"),
  ];
  for (const action of [...near, { toolName: "read", input: { path: "b.txt" } }]) {
    expect.soft(await how(action), JSON.stringify(action)).toBe("allow approved");
  }
  expect(seen().history.filter((event) => event.userRefused)).toHaveLength(2);
  expect(await how(shell("cat c.txt"))).toBe("allow read_only_command");
  await session.recordAnswer(refused[1], { approved: true });
  expect(await how(near[2])).toBe("allow read_only_command");
});

test("allowIf comes last after a rule too, with a low-risk assessment", async () => {
  const allowIf = ({ risk }, { toolName }) => risk === "low" && toolName !== "read";
  const { how } = await describedSession({ files, review: { allowIf } });
  expect([await how(READ), await how(use("todo"))]).toEqual(["ask allow_if", "allow allow_tool"]);
});

test("padding cannot buy an allow for what the floor did not check", async () => {
  const { how } = await describedSession({
    script: assessment({ risk: "medium" }),
    contextWindow: 1_000_000,
  });
  expect(await how(shell(`rm -rf / #${"x".repeat(100_000)}`))).toBe("ask unchecked_command");
});

test("no model stands in for rules that could not run", async () => {
  const { how, model, session } = await describedSession({ evidence: { allowedKinds: [] } });
  expect([await how(shell("rm -rf /")), model.calls.length]).toEqual(["ask unavailable", 0]);
  const aborted = await session.reviewPermission(use("todo"), { signal: AbortSignal.abort() });
  expect(aborted).toMatchObject({ decision: "ask", error: { reason: "canceled" } });
});

test.each([{ bash: "shell" }, { bash: { shell: "" } }, { bash: { shell: "a", reads: "b" } }])(
  "%j is refused, by the tool's name",
  (tools) => expect(() => testRig({ review: { tools } })).toThrow(/^review\.tools\.bash/),
);

describe("always", () => {
  test("does not come of a plain approval, nor of a refusal that is lifted", async () => {
    const { how, session } = await describedSession({ script: assessment({ recommendation: "ask" }) });
    await session.recordAnswer(shell("make"), { approved: true });
    expect(await how(shell("make"))).toBe("ask recommendation");
    await session.recordAnswer(shell("make"), { approved: false, always: true });
    await session.recordAnswer(shell("make"), { approved: true });
    expect(await how(shell("make"))).toBe("ask recommendation");
  });

  test("holds for that very input, in that session and workspace, until a refusal", async () => {
    const store = memoryStore();
    const script = assessment({ recommendation: "ask" });
    const { how, session, workspace, rig } = await describedSession({ store, script });
    expect(await how(shell("make", "c"))).toBe("ask recommendation");
    await session.recordAnswer(shell("make", "c"), { approved: true, always: true });
    expect([await how(shell("make", "c")), await how(shell("make clean"))]).toEqual([
      "allow always",
      "ask recommendation",
    ]);
    expect(await how(shell("make"), { loop: session.spawnLoop("helper") })).toBe("allow always");
    const fork = await rig.forkSession(session.id, { workspace });
    expect(await how(shell("make"), { session: fork })).toBe("ask recommendation");

    const restore = (workspace) =>
      testRig({ store, script, review: { tools: TOOLS } }).rig.restoreSession(session.id, { workspace });
    expect(await how(shell("make"), { session: await restore(tempFolder()) })).toBe("ask recommendation");
    const restored = await restore(workspace);
    expect(await how(shell("make"), { session: restored })).toBe("allow always");
    for (const approved of [false, true]) await restored.recordAnswer(shell("make"), { approved });
    expect(await how(shell("make"), { session: restored })).toBe("ask recommendation");
  });
});

describe("a further edit", () => {
  test("passes only to the ordinary file that was approved, in that loop, also after a restore", async () => {
    const store = memoryStore();
    const { how, session, workspace } = await describedSession({ files, store });
    const twice = async (path) => (await how(write(path, "1")), how(write(path, "2")));
    expect(await twice("a.txt")).toBe("allow further_edit");
    for (const path of [".env", "package.json", "../outside.txt"]) {
      expect(await twice(path)).toBe("allow approved");
    }
    expect(await how(write("b.txt"))).toBe("allow approved");
    expect(await how(write("a.txt"), { loop: session.spawnLoop("helper") })).toBe("allow approved");
    const restored = await testRig({ store, review: { tools: TOOLS } }).rig.restoreSession(session.id, {
      workspace,
    });
    expect(await how(write("./a.txt"), { session: restored })).toBe("allow further_edit");
  });

  test("does not pass after an edit of more than low risk", async () => {
    const { how } = await describedSession({ files, script: assessment({ risk: "medium" }) });
    await how(write("a.txt", "1"));
    expect(await how(write("a.txt", "2"))).toBe("allow approved");
  });

  test.each([
    ["writes", ({ loop }) => loop.append([user("Change nothing yet.")])],
    [
      "answers a subagent's question",
      ({ session }) => session.spawnLoop("helper").append(asking("On?", "No")),
    ],
    ["refuses something", ({ session }) => session.recordAnswer(shell("make"), { approved: false })],
  ])("goes to the model again once the user %s", async (_, act) => {
    const context = await describedSession({ files });
    await context.how(write("a.txt", "1"));
    await act(context);
    expect(await context.how(write("a.txt", "2"))).toBe("allow approved");
  });

  test("is stale if the user writes while its verdict is stored", async () => {
    let onCommit = () => {};
    const store = interceptedStore((types) => types[0] === "Reviewed" && onCommit());
    const { how, session, loop } = await describedSession({ files, store });
    await how(write("a.txt", "1"));
    onCommit = () => void loop.append([user("Stop!")]);
    expect(await session.reviewPermission(write("a.txt", "2"))).toMatchObject({
      decision: "ask",
      reason: "stale",
    });
  });
});
