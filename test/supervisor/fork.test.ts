import { memoryStore } from "hustle-runtime";
import { expect, test } from "vitest";
import { assistant, toolSteps, user, workLog } from "../support/messages.js";
import { collect, interceptedStore, LS, rejection, testRig, testSession } from "../support/rig.js";
import { describeEachStore } from "../support/stores.js";

const loopOf = async (rig, { id }) => {
  const { messages, history, origins, summaries } = (await rig.readSession(id)).loops[0];
  return { messages, history, origins, summaries };
};
const signed = (text) =>
  assistant({ type: "reasoning", text, providerOptions: { anthropic: { signature: text } } }, text);

describeEachStore((newStorage) => {
  test("a whole fork has the same view, history, origins and summaries, and goes its own way", async () => {
    const { rig } = testRig({ store: (await newStorage())() });
    const session = await rig.openSession({ owner: "a" });
    const loop = session.loop();
    await loop.append([user("A reminder")], { origin: "host" });
    for (const from of [0, 20]) {
      await loop.append([user("Go on."), ...toolSteps(20, { from }), signed("before")]);
      await session.compact();
    }
    await loop.append([user("And now?"), signed("after")]);
    const before = await loopOf(rig, session);
    expect(before.summaries).toHaveLength(2);

    const fork = await rig.forkSession(session.id);
    expect(await loopOf(rig, fork)).toStrictEqual(before);
    expect([fork.owner, fork.usage, await collect(rig.audit(fork.id))]).toEqual(["a", [], []]);
    await Promise.all([fork.loop().append([user("Here")]), loop.append([user("There")])]);
    expect([fork.loop().messages.at(-1), loop.messages.at(-1)]).toEqual([user("Here"), user("There")]);
  });
});

test("at each index, a fork is what a rewind would leave, and its journal holds nothing later", async () => {
  const store = memoryStore();
  const history = [...workLog(6), user("<later>"), ...toolSteps(6, { from: 6 })];
  for (let at = 0; at <= history.length; at++) {
    const { rig, session, loop } = await testSession({ store, compaction: { keepRecentTokens: 2000 } });
    await loop.sync(history);
    expect((await session.compact({ targetTokens: 1500 })).status).toBe("compacted");
    const fork = await rig.forkSession(session.id, { at });
    await loop.sync(history.slice(0, at));
    expect(await loopOf(rig, fork)).toStrictEqual(await loopOf(rig, session));
    expect(JSON.stringify(await store.read(fork.id, 0)).includes("<later>")).toBe(at > 13);
  }
});

test("what left the host's window, or went with another history, still restricts in a fork", async () => {
  const { rig, session, loop, model } = await testSession();
  await loop.sync([user("Never touch production."), assistant("No.")]);
  const history = [user("Never push."), assistant("Fine."), user("Build it."), assistant("Built.")];
  await loop.sync(history);
  await loop.sync(history.slice(2));
  const fork = await rig.forkSession(session.id);
  expect(await loopOf(rig, fork)).toStrictEqual(await loopOf(rig, session));
  await fork.reviewPermission(LS);
  for (const words of ["Never touch production.", "Never push."]) {
    expect(model.calls[0].text).toContain(words);
  }
});

test("a fork inherits each refusal, a subagent's too, and no standing leave", async () => {
  const { rig, session } = await testSession({ messages: [user("Tidy up.")] });
  const push = { toolName: "bash", input: { command: "git push" } };
  await session.recordAnswer(push, { approved: false, loop: session.spawnLoop("helper") });
  await session.recordAnswer(LS, { approved: true, always: true });
  expect((await session.reviewPermission(LS)).reason).toBe("rule");
  const fork = await rig.forkSession(session.id, { at: 0 });
  expect((await fork.reviewPermission(push)).reason).toBe("refused");
  expect((await fork.reviewPermission(LS)).reason).not.toBe("rule");
  expect((await rig.readSession(fork.id)).loops).toHaveLength(1);
});

test("a fork that fails leaves nothing behind", async () => {
  let isDown = false;
  const store = interceptedStore(() => isDown && Promise.reject(new Error("down")));
  const { rig, session } = await testSession({ store, messages: workLog(1) });
  for (const [id, options, message] of [
    ["missing", {}, "no session missing"],
    [session.id, { at: 4 }, "at is 4, but the history has 3 messages"],
    [session.id, { at: -1 }, "at must be a whole number"],
    [session.id, { workspace: "no/such/folder" }, "does not exist"],
  ]) {
    expect((await rejection(rig.forkSession(id, options))).message).toContain(message);
  }
  isDown = true;
  expect(await rejection(rig.forkSession(session.id))).toMatchObject({ reason: "unavailable" });
  expect(await collect(rig.listSessions())).toMatchObject([{ id: session.id }]);
});

test("a window over thousands of messages is stored in several records, and restores and forks alike", async () => {
  const store = memoryStore();
  const { rig, session, loop } = await testSession({ store, contextWindow: 1e9 });
  const history = [
    user("Begin."),
    ...toolSteps(1500, { length: 10 }),
    user("Go on."),
    ...toolSteps(2, { from: 1500 }),
  ];
  await loop.sync(history);
  await loop.sync(history.slice(-5));
  expect((await store.read(session.id, 0)).filter(({ type }) => type === "Revision")).toHaveLength(3);
  const fork = await rig.forkSession(session.id);
  for (const each of [session, fork]) {
    expect(await loopOf(rig, each)).toMatchObject({ history, messages: history.slice(-5) });
    await each.loop().sync(history);
    expect(each.loop().messages).toEqual(history);
  }
});
