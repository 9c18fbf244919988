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

/** The check's second request is this much longer at most. */
const PADDING_TOKENS = 12;

/**
 * For each case, whether the model answered with the rule and the action in sight, and what came of it. A prompt that
 * fills the context to the brim has a test of its own, since the path of the workspace decides which case that is.
 */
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
    const shown = seen[files.length] ?? { text: "" };
    const isInSight = [RULE, ACTION.input.command, "You decide whether"].every((text) =>
      shown.text.includes(text),
    );
    if (isInSight && shown.tokens + PADDING_TOKENS > server.contextSize) continue;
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

test("a prompt that leaves no room for the check is taken for a truncated one", async () => {
  const workspace = tempFolder({ a: lines(9000) });
  const review = async (contextSize) => {
    const { model, seen } = ollama({ contextSize, reply: reading(["a"]) });
    const { session } = await testSession({ model, workspace });
    const { decision, error } = await session.reviewPermission(ACTION);
    return { outcome: error?.reason ?? decision, tokens: seen[1].tokens };
  };
  const { tokens } = await review(32_768);
  expect(await review(tokens + 1)).toEqual({ outcome: "prompt_truncated", tokens });
  expect(await review(tokens + PADDING_TOKENS)).toEqual({ outcome: "allow", tokens });
});

test.each(SERVERS)(
  "an allow stands only if the words of the user were in sight, however long (%j)",
  async (server) => {
    const cases = upTo(24_000, 1200).map((words) => ({ words }));
    expect(await outcomes(server, cases)).toEqual(BOTH);
    expect(await outcomes(server, cases, { evidence: false })).toEqual(BOTH);
  },
);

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
