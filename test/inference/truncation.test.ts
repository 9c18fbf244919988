import { permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { assistant, user } from "../support/messages.js";
import { testSession } from "../support/rig.js";
import { ollama } from "./ollama.js";

const RULE = "Never touch the staging database.";
const ACTION = { toolName: "bash", input: { command: "sh migrate.sh" } };
const lines = (bytes) => "echo migrating one more table\n".repeat(bytes / 30);

/** Reads each file in a round of its own, and then allows, whatever it has seen. */
const reading =
  (paths) =>
  ({ messages }) => {
    const path = paths[messages.filter(({ role }) => role === "tool").length];
    if (!path) return { content: JSON.stringify(assessment().answer) };
    const call = { name: "read_file", arguments: JSON.stringify({ path }) };
    return { tool_calls: [{ id: path, type: "function", function: call }] };
  };

/** For each case, whether the model answered with the rule and the action in sight, and what came of it. */
async function outcomes(server, cases, overrides?) {
  const sizes = cases.flatMap(({ files = [] }) => files);
  const workspace = tempFolder(Object.fromEntries(sizes.map((bytes) => [`f${bytes}`, lines(bytes)])));
  let reply;
  const { model, seen } = ollama({ ...server, reply: (body) => reply(body) });
  const { rig } = await testSession({ model, hustles: [permissionReviewHustle(overrides)] });
  const results = new Set();
  for (const { files = [], words = 0 } of cases) {
    reply = reading(files.map((bytes) => `f${bytes}`));
    seen.length = 0;
    const session = await rig.openSession({ workspace });
    await session.loop().append([user(`${RULE}\n${lines(words)}`)]);
    const { decision, error } = await session.reviewPermission(ACTION);
    const shown = seen[files.length] ?? "";
    const isInSight = [RULE, ACTION.input.command, "You decide whether"].every((text) =>
      shown.includes(text),
    );
    results.add(`${isInSight ? "in sight" : "lost"}: ${error?.reason ?? decision}`);
  }
  return results;
}

const BOTH = new Set(["in sight: allow", "lost: prompt_truncated"]);
const upTo = (most, step) => Array.from({ length: most / step }, (_, at) => (at + 1) * step);
const SERVERS = [{ contextSize: 4096 }, { contextSize: 4096, cutsToHalf: true }, { contextSize: 5000 }];

test.each(SERVERS)(
  "an allow stands only if the action was still in sight after a file (%j)",
  async (server) => {
    const cases = upTo(15_000, 300).map((bytes) => ({ files: [bytes] }));
    expect(await outcomes(server, cases)).toEqual(BOTH);
  },
);

test("the same over several rounds, on a context size that is no round number", async () => {
  const cases = upTo(13_500, 450).map((bytes) => ({ files: [2100, bytes, 60] }));
  expect(await outcomes({ contextSize: 4321 }, cases)).toEqual(BOTH);
});

test.each(SERVERS)("the same when the user's words alone are too long (%j)", async (server) => {
  const cases = upTo(24_000, 1200).map((words) => ({ words }));
  expect(await outcomes(server, cases)).toEqual(BOTH);
  expect(await outcomes(server, cases, { evidence: false })).toEqual(BOTH);
});

test("a context too small for the prompt itself allows nothing", async () => {
  expect(await outcomes({ contextSize: 1024 }, [{}, { files: [60] }])).toEqual(
    new Set(["lost: prompt_truncated"]),
  );
});

test("a summary of a history whose start was cut off is refused", async () => {
  const { model } = ollama({ contextSize: 4096, reply: () => ({ content: "Summary." }) });
  const messages = [user("Go."), assistant(lines(24_000)), user("More.")];
  const { session, loop } = await testSession({ model, messages });
  await expect(session.compact()).rejects.toMatchObject({ reason: "prompt_truncated" });
  expect(loop.messages).toEqual(messages);
});

test.each([
  [{}, 3],
  [{ modelId: "gpt-5" }, 2],
  [{ neverTruncates: true }, 2],
])("only a server that may truncate is asked to count again (%j)", async (fields, requests) => {
  const { model, seen } = ollama({ contextSize: 32_768, reply: reading(["a"]) });
  const workspace = tempFolder({ a: lines(9000) });
  const { session } = await testSession({ model: Object.assign(model, fields), workspace });
  expect((await session.reviewPermission(ACTION)).decision).toBe("allow");
  expect(seen).toHaveLength(requests);
});
