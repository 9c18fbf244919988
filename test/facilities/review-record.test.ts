import { memoryStore, sqliteStore } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { rounds, use } from "../support/evidence.js";
import { node, tempFolder } from "../support/files.js";
import { assistant, call, tool, user } from "../support/messages.js";
import { describedSession, exchange, shell, write } from "../support/reviews.js";
import { collect, httpError, interceptedStore } from "../support/rig.js";

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const ASK = assessment({ risk: "high", recommendation: "ask", rationale: `It sends ${TOKEN}.` });

test("every verdict is kept, with its grounds and the person's answer, however that was given", async () => {
  const { rig, session, loop, how } = await describedSession({ script: [ASK, ASK, httpError(401)] });
  for (const action of [shell("pwd"), shell("make", "a"), shell("make", "b"), shell("make all")]) {
    await how(action);
  }
  await session.recordAnswer(shell("make", "b"), { approved: true, always: true });
  await loop.append([
    assistant(call("a", { command: "make" }), {
      type: "tool-approval-request",
      approvalId: "p",
      toolCallId: "a",
    }),
    tool({ type: "tool-approval-response", approvalId: "p", approved: false, reason: "Later" }),
  ]);
  const [first, ...rest] = await collect(rig.verdicts(session.id));
  expect(first).toStrictEqual({
    at: expect.stringMatching(/^20.*Z$/),
    loopId: loop.id,
    toolName: "bash",
    input: { command: "pwd" },
    digest: expect.stringMatching(/^[0-9a-f]{64}$/),
    decision: "allow",
    reason: "rule",
    rule: "read_only_command",
  });
  expect(rest).toMatchObject([
    {
      toolCallId: "a",
      reason: "policy",
      assessment: { risk: "high" },
      answer: { approved: false, reason: "Later" },
    },
    { toolCallId: "b", runId: expect.any(String), answer: { approved: true, always: true } },
    { decision: "ask", reason: "unavailable", failure: "provider_error" },
  ]);
  await expect(collect(rig.forOwner("other").verdicts(session.id))).rejects.toMatchObject({
    name: "StoreError",
  });
});

test("a call that was asked about twice has the answer both times", async () => {
  const { rig, session, how } = await describedSession({ script: ASK });
  for (const _ of [1, 2]) await how(shell("make", "a"));
  await session.recordAnswer(shell("make", "a"), { approved: false });
  const answers = (await collect(rig.verdicts(session.id))).map(({ answer }) => answer);
  expect(answers).toEqual([{ approved: false }, { approved: false }]);
});

test("of many asks about one action, each answer goes to the latest open one that it can mean", async () => {
  const { rig, session, how } = await describedSession();
  const refund = (toolCallId) => ({ toolName: "refund", input: {}, toolCallId });
  for (const id of ["a", undefined, "b", "c", undefined]) await how(refund(id));
  for (const [at, id] of ["b", "b", undefined, "a", "a", "a"].entries()) {
    await session.recordAnswer(refund(id), { approved: true, reason: `${at}` });
  }
  const reasons = (await collect(rig.verdicts(session.id))).map(({ answer }) => answer.reason);
  expect(reasons).toEqual(["4", "3", "1", "2", "0"]);
});

test.each([".env", "secrets/db_password", "/elsewhere/.pgpass", "conf/live.txt"])(
  "of a write to %s, only its own review sees more than the path",
  async (path) => {
    const evidence = { secrets: ["conf/live.txt"] };
    const { rig, session, loop, how, seen } = await describedSession({ evidence });
    const action = write(path, "HUSH");
    await how(action);
    expect(seen().action.input).toEqual(action.input);
    await session.recordAnswer(action, { approved: true });
    const [asked, answered] = exchange(action, { type: "execution-denied" });
    await loop.append([asked]);
    expect(await how(shell(`chmod 600 ${path}`))).toBe("allow approved");
    expect(seen().pendingWrites).toEqual([{ path }]);
    expect(await how(shell(`source ${path}`))).toBe("ask unseen_script");
    await loop.append([answered]);
    await how(shell("make"));
    expect(seen().history).toContainEqual({ userRefused: "write", input: { path } });
    expect(JSON.stringify([seen(), await collect(rig.verdicts(session.id))])).not.toContain("HUSH");
  },
);

test("the journal gets no secret from an action or a rationale, and at most 4 KB of an input", async () => {
  const store = memoryStore();
  const { rig, session, how } = await describedSession({ store, script: ASK });
  const actions = [
    shell(`curl -u me:${TOKEN} x`, "a"),
    shell(`echo\n${TOKEN} ${"語".repeat(9000)} > x`, "b"),
  ];
  for (const action of actions) await how(action);
  await session.recordAnswer(actions[0], { approved: false });
  expect(JSON.stringify(await store.read(session.id, 0))).not.toContain("a1B2c3");
  const [, { input }] = await collect(rig.verdicts(session.id));
  expect(Buffer.byteLength(JSON.stringify(input))).toBeLessThanOrEqual(4096);
  expect(JSON.stringify(input)).toMatch(/echo.*語.*clipped.*> x/);
});

test.each([
  ["a rule", "pwd", assessment(), ["Reviewed"]],
  ["the model", "make", assessment(), ["HustleStarted", "HustleCompleted,Reviewed"]],
  ["the model's ask", "make", ASK, ["HustleStarted", "HustleCompleted,Reviewed,Asked"]],
  ["evidence", "make", rounds(use("stat", { path: "a" })), ["HustleStarted", "HustleCompleted", "Reviewed"]],
])("a verdict that rests on %s takes no more commits than it must", async (_, command, script, expected) => {
  const commits = [];
  const { how } = await describedSession({
    script,
    store: interceptedStore((types) => commits.push(types.join())),
  });
  commits.length = 0;
  await how(shell(command, "c"));
  expect(commits).toEqual(expected);
});

test.each(["pwd", "make"])("an allow of %s that cannot be stored is none", async (command) => {
  const store = interceptedStore((types) => types.includes("Reviewed") && Promise.reject(new Error("disk")));
  const { how } = await describedSession({ store });
  expect(await how(shell(command))).toMatch(/^ask /);
});

test("an allow that the user overtakes while it is stored is kept as the ask that it became", async () => {
  const store = interceptedStore(
    (types) => types.includes("HustleCompleted") && void loop.append([user("Stop!")]),
  );
  const { rig, session, loop, how } = await describedSession({ store });
  expect(await how(shell("make"))).toBe("ask stale");
  expect(await collect(rig.verdicts(session.id))).toMatchObject([{ decision: "ask", reason: "stale" }]);
});

test("hustle reviews shows them as a table that a terminal only shows, or as JSON", async () => {
  const location = `${tempFolder()}/s.db`;
  const { rig, session, how } = await describedSession({ store: sqliteStore(location), script: ASK });
  for (const command of ["pwd", "make \u001b[2J"]) await how(shell(command));
  await session.recordAnswer(shell("make \u001b[2J"), { approved: false });
  const hustle = async (...args) => (await node(["dist/cli/main.js", "reviews", location, ...args])).stdout;
  expect(await hustle()).toMatch(
    /pwd +\| allow +\| rule: read_only_command .*\n.*make \\u001b\[2J \| ask .*high: It sends .*refused/,
  );
  expect(JSON.parse(await hustle(session.id, "--json"))).toMatchObject(
    await collect(rig.verdicts(session.id)),
  );
});
