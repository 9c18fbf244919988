import { memoryStore } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { describe, expect, test, vi } from "vitest";
import { assistant, call, result, tool, toolSteps, user, workLog } from "../support/messages.js";
import {
  agreeable,
  gate,
  heldAt,
  interceptedStore,
  LS,
  rejection,
  testRig,
  testSession,
} from "../support/rig.js";

const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 0);
const cyclic = {};
cyclic.self = cyclic;

async function logged(options = {}) {
  const writes = [];
  const store = interceptedStore((types) => void writes.push(...types));
  const context = await testSession({ store, ...options });
  const restoredView = async () =>
    (await testRig({ store }).rig.restoreSession(context.session.id)).loop().messages;
  return {
    ...context,
    restoredView,
    takeWrites: () => writes.splice(0).filter((type) => ["Messages", "Rewind"].includes(type)),
  };
}

describe("append", () => {
  test("takes a frozen copy at once, in the form that a store gives back", async () => {
    const { loop } = await testSession();
    const input = { at: new Date(0), gone: undefined, list: [undefined, NaN] };
    const appended = loop.append([assistant(call("c", input))]);
    input.list.push("later");
    await appended;
    expect(loop.messages[0].content[0].input).toStrictEqual({
      at: "1970-01-01T00:00:00.000Z",
      list: [null, null],
    });
    expect(() => loop.messages[0].content.pop()).toThrow(TypeError);
  });

  test.each([
    [null, "invalid_input", "must be an object"],
    [{ role: "human", content: "a" }, "invalid_input", 'role "human"'],
    [{ role: "user", parts: [] }, "invalid_input", "convertToModelMessages"],
    [{ role: "tool", content: "a" }, "invalid_input", "array of parts"],
    [assistant({ type: "text" }), "invalid_input", "content[0], that needs a string as its text"],
    [tool({ ...result("c", ""), output: "a" }), "invalid_input", "needs an output"],
    [assistant(call("c", { n: 1n })), "invalid_input", "bigint"],
    [assistant(call("c", new Map())), "invalid_input", "Map"],
    [assistant(call("c", cyclic)), "input_too_large", "refers to itself"],
    [assistant(call("c", nested(100_000))), "input_too_large", "deeper than 128"],
    [user("x".repeat(33 << 20)), "input_too_large", "32 MiB"],
  ])("refuses a bad message by its index, and stores none of its batch (%#)", async (bad, reason, cause) => {
    const { loop } = await testSession();
    for (const write of [loop.append([user("fine"), bad]), loop.sync([user("fine"), bad])]) {
      const error = await rejection(write);
      expect(error.reason).toBe(reason);
      expect(error.message).toMatch(/^Message 1 /);
      expect(error.message).toContain(cause);
    }
    await loop.append([user("next")]);
    expect(loop.messages).toEqual([user("next")]);
  });

  test("pushes back when too much is waiting for the store, and recovers", async () => {
    const disk = gate();
    const { loop } = await testSession({
      store: interceptedStore((types) => types.includes("Messages") && disk.pass()),
    });
    const big = [user("x".repeat(30 << 20))];
    const accepted = [loop.append(big), loop.append(big)];
    expect(await rejection(loop.append(big))).toMatchObject({ reason: "backlog" });
    disk.open();
    await Promise.all(accepted);
    await loop.append(big);
    expect(loop.messages).toHaveLength(3);
  });
});

describe("sync", () => {
  test("writes only what is new, however often it is called", async () => {
    const { loop, takeWrites } = await logged();
    await Promise.all([
      loop.sync(workLog(2)),
      loop.sync(workLog(2)),
      loop.sync(workLog(3)),
      loop.append([user("last")]),
    ]);
    expect(takeWrites()).toEqual(["Messages", "Messages", "Messages"]);
    expect(loop.messages).toEqual([...workLog(3), user("last")]);
  });

  test("rewinds past an edit, even one made in place, and past a shortened history", async () => {
    const { loop, restoredView } = await logged();
    const history = [...workLog(2), user("yes"), assistant("Done.")];
    await loop.sync(history);
    history[5].content = "no";
    await loop.sync(history);
    expect(loop.messages).toEqual(history);
    await loop.sync(history.slice(0, 3));
    expect(await restoredView()).toEqual(workLog(1));
  });

  test("sees no edit in merged tool messages, reworded shapes or moved cache hints", async () => {
    const { loop, takeWrites } = await logged();
    const approved = { type: "tool-approval-response", approvalId: "p", approved: true };
    const asks = assistant(call("a"), call("b"), {
      type: "tool-approval-request",
      approvalId: "p",
      toolCallId: "b",
    });
    const hinted = user([
      { type: "text", text: "go", providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } },
    ]);
    await loop.sync([hinted, assistant(), asks, tool(result("a", "A")), tool(approved)]);
    takeWrites();
    const merged = [user("go"), asks, tool(approved, result("b", "B"), result("a", "A")), user("thanks")];
    await loop.sync(merged);
    expect(takeWrites()).toEqual(["Messages"]);
    expect(loop.messages).toEqual(merged);
  });

  test.each(["sync", "append"])(
    "drops a summary whose range is rewound, and uncovers the one before (after %s)",
    async (first) => {
      const { session, loop, restoredView } = await logged({
        script: ["FIRST", "SECOND"],
        compaction: { keepRecentTokens: 500 },
      });
      await loop[first](workLog(10));
      await session.compact();
      await loop[first](first === "sync" ? workLog(20) : toolSteps(10, { from: 10 }));
      await session.compact();
      await loop.sync(workLog(20));
      expect(loop.messages[0].content).toContain("SECOND");
      await loop.sync([...workLog(12), user("Try another way.")]);
      expect(loop.messages[0].content).toContain("FIRST");
      expect(loop.messages.at(-2)).toEqual(workLog(12).at(-1));
      const view = loop.messages;
      await loop.sync(workLog(2));
      expect(loop.messages).toEqual(workLog(2));
      expect(await restoredView()).toEqual(workLog(2));
      expect(view).toHaveLength(10);
    },
  );

  test.each([
    ["into", 2, "skipped"],
    ["after", 19, "compacted"],
  ])("that rewinds %s the range being summarized leaves it %s", async (_, steps, status) => {
    const held = gate();
    const { session, loop } = await testSession({ script: heldAt(held), messages: workLog() });
    const compacted = session.compact();
    await held.reached;
    await loop.sync(workLog(steps));
    held.open();
    expect((await compacted).status).toBe(status);
    expect(loop.messages.at(-1)).toEqual(workLog(steps).at(-1));
  });
});

describe("loops", () => {
  const definitions = (onClose?) =>
    ["main", "side", "helper"].map((name) => ({
      name,
      model: scriptedModel(agreeable),
      contextWindow: 9000,
      onClose,
    }));

  test("primers start with the session and keep their own conversations", async () => {
    const { session } = await testSession({
      loops: definitions(),
      primers: ["side", "main"],
      messages: [user("a")],
    });
    expect([session.loop().name, session.loop("side").messages, session.loop("main").messages]).toEqual([
      "side",
      [user("a")],
      [],
    ]);
    expect(() => session.loop("helper")).toThrow(/no loop "helper".*side, main/);
  });

  test("a spawned loop is restored by its id until it is closed", async () => {
    const [store, onClose] = [memoryStore(), vi.fn()];
    const { session, loop } = await testSession({ store, loops: definitions(onClose) });
    const [kept, closed] = [session.spawnLoop("helper", { parent: loop }), session.spawnLoop("helper")];
    await Promise.all([
      kept.sync([user("Look into it.")]),
      closed.append([user("b")]),
      closed.close(),
      closed.close(),
    ]);
    expect(onClose).toHaveBeenCalledOnce();
    expect(await rejection(closed.append([]))).toMatchObject({ reason: "closed" });
    const restored = await testRig({ store, loops: definitions() }).rig.restoreSession(session.id);
    expect(restored.loop(kept.id).messages).toEqual([user("Look into it.")]);
    expect(() => restored.loop(closed.id)).toThrow(/no loop/);
  });

  test("close waits for the loop's runs", async () => {
    const [held, onClose] = [gate(), vi.fn()];
    const { session, loop } = await testSession({ script: heldAt(held), onClose });
    const verdict = session.reviewPermission(LS);
    const closed = loop.close();
    await held.reached;
    expect(onClose).not.toHaveBeenCalled();
    held.open();
    await Promise.all([closed, session.shutdown({ drain: true })]);
    expect([(await verdict).decision, onClose.mock.calls.length]).toEqual(["allow", 1]);
  });
});
