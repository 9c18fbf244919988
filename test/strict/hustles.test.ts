import { wrapLanguageModel } from "ai";
import { compactionHustle, permissionReviewHustle, titleHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { gitRepository } from "../support/files.js";
import { user, workLog } from "../support/messages.js";
import { SUMMARY, testSession } from "../support/rig.js";
import { API_NAMES, standIn } from "./stand-in.js";

const CLEAN = { toolName: "bash", input: { command: "sh clean.sh" } };
const read = (path) => ({ toolName: "read_file", input: { path } });

async function sessionOn(api, options = {}) {
  const workspace = gitRepository({ "clean.sh": "rm -r build\n" });
  return testSession({ model: api.model, workspace, messages: [user("Clean up the build.")], ...options });
}

const gathering = [
  { reasoning: "See what it runs.", calls: [read("clean.sh"), { toolName: "git_status" }] },
  { reasoning: "And the rest.", text: "One more look.", calls: [read("missing.txt")] },
  assessment(),
];

describe.each(API_NAMES)("%s takes", (name) => {
  test("a compaction", async () => {
    const api = standIn(name, { script: { reasoning: "Be brief.", text: SUMMARY } });
    const { session } = await testSession({ model: api.model, messages: workLog(40) });
    const outcome = await session.compact();
    expect(api.refusals).toEqual([]);
    expect(outcome).toMatchObject({
      status: "compacted",
      usage: { inputTokens: api.requests[0].inputTokens },
    });
    expect(api.stored.size).toBe(0);
  });

  test("a title", async () => {
    const api = standIn(name, { script: { reasoning: "Name it.", text: "Build cleanup" } });
    const hustles = [compactionHustle(), permissionReviewHustle(), titleHustle()];
    const { session, loop } = await testSession({ model: api.model, hustles });
    const titled = new Promise((resolve) => session.on("title", resolve));
    await loop.append([user("Clean up the build.")]);
    expect(await titled).toMatchObject({ title: "Build cleanup" });
    expect(api.stored.size).toBe(0);
  });

  test("a review that gathers evidence, from an account with no retention", async () => {
    const api = standIn(name, { script: gathering, zeroRetention: true, chatTemplate: true });
    const verdict = await (await sessionOn(api)).session.reviewPermission(CLEAN);
    expect(api.refusals).toEqual([]);
    expect(verdict).toMatchObject({ decision: "allow", reason: "approved" });
    expect(JSON.stringify(api.requests[2].body)).toContain("rm -r build");
  });

  test("a review that spends its budget", async () => {
    const script = ({ round }) =>
      round < 5 ? { reasoning: "More.", calls: [read("clean.sh")] } : assessment();
    const api = standIn(name, { script, chatTemplate: true });
    const verdict = await (await sessionOn(api)).session.reviewPermission(CLEAN);
    expect(api.refusals).toEqual([]);
    expect(verdict).toMatchObject({ decision: "allow", reason: "approved" });
    expect(JSON.stringify(api.requests.at(-1).body)).toContain("last reply");
    expect(api.stored.size).toBe(0);
  });

  test("a review that has no evidence tools", async () => {
    const api = standIn(name, { script: assessment() });
    const hustles = [compactionHustle(), permissionReviewHustle({ evidence: false })];
    const verdict = await (await sessionOn(api, { hustles })).session.reviewPermission(CLEAN);
    expect(api.refusals).toEqual([]);
    expect(verdict).toMatchObject({ decision: "allow", reason: "approved" });
  });
});

test.each(["openai-chat", "openai-responses", "gemini"])(
  "%s refuses a review once a tool's pattern has a Unicode property escape",
  async (name) => {
    const api = standIn(name, { script: assessment() });
    const transformParams = async ({ params }) => {
      const tools = structuredClone(params.tools);
      tools.find((tool) => tool.name === "git_diff").inputSchema.properties.ref.pattern = "^\\P{Cc}{1,256}$";
      return { ...params, tools };
    };
    const model = wrapLanguageModel({ model: api.model, middleware: { transformParams } });
    const verdict = await (await sessionOn(api, { model })).session.reviewPermission(CLEAN);
    expect(api.refusals).toEqual([expect.stringMatching(/^schema-pattern: .*\\P\{Cc\}/)]);
    expect(verdict).toMatchObject({ decision: "ask", reason: "unavailable" });
  },
);
