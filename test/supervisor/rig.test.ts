import { titleHustle, compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { assistant, call, result, tool, user, workLog } from "../support/messages.js";
import { agreeable, collect, gate, heldAt, LS, rejection, testRig, testSession } from "../support/rig.js";
import { describeEachStore } from "../support/stores.js";

describeEachStore((newStorage) => {
  test("a restore gives the same state, fresh lanes and no made-up record", async () => {
    const connect = await newStorage();
    const held = gate();
    const hustles = [compactionHustle(), permissionReviewHustle(), titleHustle()];
    const script = (call) => (call.tools ? heldAt(held) : agreeable)(call);
    const first = await testSession({ store: connect(), script, hustles, messages: workLog() });
    await first.session.compact();
    await first.session.idle();
    const cutOff = first.session.reviewPermission(LS);
    await held.reached;
    const before = await first.audit();

    const { rig, model } = testRig({ store: connect() });
    const session = await rig.restoreSession(first.session.id);
    expect(session.loop().id).toBe(first.loop.id);
    expect(session.loop().messages).toStrictEqual(first.loop.messages);
    expect([session.title, session.usage]).toStrictEqual([first.session.title, first.session.usage]);
    expect(session.interrupted).toStrictEqual([before.at(-1)]);
    expect(session.tree().lanes.flatMap(({ runs }) => runs)).toEqual([]);
    expect(await first.audit()).toStrictEqual(before);
    expect(model.calls).toEqual([]);

    held.open();
    expect(await cutOff).toMatchObject({ decision: "ask", error: { stage: "terminal", reason: "fenced" } });
    expect(await rejection(first.loop.append([user("lost?")]))).toMatchObject({
      name: "StoreError",
      reason: "fenced",
    });
    expect((await session.reviewPermission(LS)).decision).toBe("allow");
  });

  test("awkward text, bytes and URLs come back as they went in", async () => {
    const connect = await newStorage();
    const awkward = "\u2028 \0 \ud800 \\u0000 '); DROP TABLE records; -- 😀\r\n";
    const messages = [
      user([
        { type: "text", text: awkward },
        { type: "image", image: new Uint8Array([0, 255, 7]) },
        { type: "file", mediaType: "text/plain", data: new URL("https://example.com/a?b=c") },
      ]),
      assistant(call("c", JSON.parse('{"__proto__":{"a":1},"binary":{"bytes":[["x"]]}}'))),
      tool(result("c", { type: "json", value: { [awkward]: [null, 1.5] } })),
    ];
    const { session } = await testSession({ store: connect(), messages });
    const restored = await testRig({ store: connect() }).rig.restoreSession(session.id);
    expect(restored.loop().messages).toStrictEqual(messages);
  });

  test("openSession joins an open session, and takes back one that was fenced", async () => {
    const connect = await newStorage();
    const [here, there] = [testRig({ store: connect() }).rig, testRig({ store: connect() }).rig];
    const [first, same] = await Promise.all([here.openSession({ id: "s" }), here.openSession({ id: "s" })]);
    expect(same.loop().id).toBe(first.loop().id);
    await first.loop().append([]);
    await (await there.openSession({ id: "s" })).loop().append([user("from there")]);
    await rejection(first.loop().append([user("from here")]));
    expect((await here.openSession({ id: "s" })).loop().messages).toEqual([user("from there")]);
    expect(await rejection(here.restoreSession("other"))).toMatchObject({ reason: "not_found" });
  });

  test("an owner picks the model, filters the list and guards the session", async () => {
    const connect = await newStorage();
    const { rig } = testRig({
      store: connect(),
      model: ({ owner }) => scriptedModel(agreeable, { modelId: `for ${owner}` }),
    });
    const [a] = await Promise.all([
      rig.openSession({ id: "1", owner: "a" }),
      rig.openSession({ id: "2", owner: "b" }),
    ]);
    for (const asker of [rig, testRig({ store: connect() }).rig]) {
      expect(await rejection(asker.openSession({ id: "1", owner: "b" }))).toMatchObject({
        reason: "wrong_owner",
      });
      expect(await rejection(asker.restoreSession("1", { owner: "b" }))).toMatchObject({
        reason: "wrong_owner",
      });
    }
    await a.reviewPermission(LS);
    expect(a.usage).toMatchObject([{ model: { modelId: "for a" } }]);
    expect(await collect(rig.listSessions({ owner: "b" }))).toMatchObject([{ id: "2", owner: "b" }]);
    await a.shutdown();
    expect((await rig.restoreSession("1")).owner).toBe("a");
  });

  test("reading fences nobody, and shows what a summary stands for", async () => {
    const connect = await newStorage();
    const { session, loop } = await testSession({ store: connect(), messages: workLog() });
    await Promise.all([session.compact(), session.setTitle("Build")]);
    const { rig } = testRig({ store: connect() });
    expect(await rig.readSession(session.id)).toMatchObject({
      title: "Build",
      usage: session.usage,
      loops: [{ name: "assistant", messages: loop.messages, history: workLog() }],
    });
    expect(await collect(rig.audit(session.id))).toHaveLength(2);
    await loop.append([user("Still mine.")]);
    expect(await rejection(collect(rig.audit("other")))).toMatchObject({ reason: "not_found" });
  });

  test("deleteSession erases it, and fences its writer here or elsewhere", async () => {
    const connect = await newStorage();
    const [here, there] = [await testSession({ store: connect() }), await testSession({ store: connect() })];
    for (const { session, loop } of [here, there]) {
      await here.rig.deleteSession(session.id);
      expect(await rejection(loop.append([user("a")]))).toMatchObject({ reason: "fenced" });
    }
    expect(await collect(here.rig.listSessions())).toEqual([]);
  });

  test("shutdown with drain stores the results of owned runs", async () => {
    const connect = await newStorage();
    const { rig, session } = await testSession({ store: connect(), messages: workLog() });
    const [compacted] = await Promise.all([session.compact(), rig.shutdown({ drain: true })]);
    expect(compacted.status).toBe("compacted");
    expect((await rig.readSession(session.id)).loops[0].messages[0].summary).toBe(true);
  });
});

test.each([
  [{ id: "" }, "id must be 1 to 256"],
  [{ owner: "a\0" }, "owner must be"],
  [{ workspace: "no/such/folder" }, "does not exist"],
  [{ workspace: "package.json" }, "is not a folder"],
  [{ cwd: "." }, "cwd is not an option"],
])("openSession(%j) is refused, and creates nothing", async (options, message) => {
  const { rig } = testRig();
  expect(await rejection(rig.openSession(options))).toMatchObject({
    reason: "invalid_input",
    message: expect.stringContaining(message),
  });
  expect(await collect(rig.listSessions())).toEqual([]);
});

test("an open session is not handed out for another workspace", async () => {
  const { rig } = testRig();
  const workspace = tempFolder();
  const session = await rig.openSession({ workspace });
  await rig.openSession({ id: session.id, workspace: `${workspace}/.` });
  expect((await rejection(rig.openSession({ id: session.id, workspace: tempFolder() }))).message).toContain(
    "another workspace",
  );
});

test("every method that names a session refuses another owner", async () => {
  const { rig } = testRig();
  const { id } = await rig.openSession({ owner: "a" });
  const other = { owner: "b" };
  const calls = [
    rig.readSession(id, other),
    collect(rig.audit(id, other)),
    collect(rig.verdicts(id, other)),
    rig.deleteSession(id, other),
  ];
  const errors = await Promise.all(calls.map(rejection));
  expect(errors.map(({ reason }) => reason)).toEqual(Array(4).fill("wrong_owner"));
});
