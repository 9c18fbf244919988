import { readFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { sqliteStore } from "hustle-runtime";
import { expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { user } from "../support/messages.js";
import { testRig } from "../support/rig.js";
import { describeEachOldStore, fixture } from "./format-1/stores.js";

test("a store of format 1 opens whole", async () => {
  const path = `${tempFolder()}/sessions.db`;
  new Sqlite(path).exec(readFileSync(new URL("format-1.sql", import.meta.url), "utf8")).close();
  const { rig, model } = testRig({ store: sqliteStore(path) });
  const session = await rig.restoreSession("stored", { owner: "tenant" });

  expect(session.title).toBe("Parser");
  expect(session.interrupted).toHaveLength(1);
  expect(session.usage).toMatchObject([
    { hustle: "context.compact", runs: 1, failed: 0 },
    { hustle: "permission.review", runs: 2, failed: 1 },
  ]);
  expect(session.loop().messages.map(({ content }) => content)).toEqual([
    "Be very brief.",
    expect.stringMatching(/The parser is fixed\.[^]*<user>\nNever push\.\n<\/user>$/),
    "Done.",
    [
      { type: "image", image: Uint8Array.of(1, 2, 3) },
      { type: "image", image: new URL("https://example.com/a.png") },
    ],
  ]);
  const { loops } = await rig.readSession("stored");
  expect(loops.map(({ name, history }) => [name, history.length])).toEqual([
    ["assistant", 5],
    ["helper", 1],
  ]);

  const askedBefore = { toolName: "bash", input: { command: "git push" }, toolCallId: "call_1" };
  expect(await session.reviewPermission(askedBefore)).toMatchObject({ decision: "ask", reason: "policy" });
  expect(model.calls).toEqual([]);
});

const readBack = JSON.parse(fixture("read-back.json"));

describeEachOldStore((load) => {
  const oldRig = async (options?) => testRig({ store: (await load()).connect(options) });

  test.each([true, false])("reads as 0.1.0 read it (readOnly: %s)", async (readOnly) => {
    const { rig } = await oldRig({ readOnly });
    const read = {};
    for await (const { id } of rig.listSessions()) {
      const { owner, title, usage, interrupted, loops } = await rig.readSession(id);
      const histories = loops.map(({ name, history }) => ({ name, history }));
      read[id] = { owner, title, usage, interrupted: interrupted.length, loops: histories };
    }
    expect(JSON.parse(JSON.stringify(read))).toMatchObject(readBack);
    expect(read.binary.loops[0].history[1].content).toMatchObject([
      { image: Uint8Array.of(0, 1, 255) },
      { data: new URL("https://example.com/a.pdf") },
    ]);
  });

  test.each([
    ["synced", /It is Tuesday.*Summary 2\..*Never push\..*Run the tests\./, /Force-push|Summary 1|Step 0:/],
    ["clipped", /Summary 3\..*make all.*All made\..*Both are read\./, /(A line of the log\. ){200}/],
    ["delegated", /Survey the code\..*Reminder/, /parser/],
    ["rewound", /Summary 7\..*Message 59\./, /Summary 6|Message 60\./],
    ["refused", /Summary 5\..*Tidy up\./, /Step 0:/],
  ])("restores the view of the %s session, and goes on", async (id, shown, hidden) => {
    const { rig } = await oldRig();
    const loop = (await rig.restoreSession(id, { owner: "tenant" })).loop();
    expect(JSON.stringify(loop.messages)).toMatch(shown);
    expect(JSON.stringify(loop.messages)).not.toMatch(hidden);
    await loop.append([user("Go on.")]);
    const { loops } = await rig.readSession(id);
    expect(loops[0].history).toEqual([...readBack[id].loops[0].history, user("Go on.")]);
  });

  test("restores the subagents that were open", async () => {
    const session = await (await oldRig()).rig.restoreSession("delegated");
    expect(JSON.stringify(session.loop("working").messages)).toContain("Summary 4.");
    expect(session.loop("nested").messages).toEqual([user("Read the lexer.")]);
    expect(() => session.loop("finished")).toThrow(/finished/);
  });

  test("keeps an ask and a refusal", async () => {
    const { rig, model } = await oldRig();
    const session = await rig.restoreSession("refused");
    const push = { toolName: "bash", input: { command: "git push" }, toolCallId: "push" };
    expect((await session.reviewPermission(push)).decision).toBe("ask");
    expect(model.calls).toEqual([]);
    await session.reviewPermission({ toolName: "bash", input: { command: "./release.sh" } });
    expect(JSON.stringify(model.calls[0].prompt.at(-1))).toContain("git push");
  });
});
