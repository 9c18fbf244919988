import { readFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { sqliteStore } from "hustle-runtime";
import { expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { testRig } from "../support/rig.js";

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
