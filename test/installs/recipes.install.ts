/** These SDKs are too large for the lock file. Nothing here leaves the process: see the tracing switch and `fetch`. */
import { expect, inject, test } from "vitest";
import { OUTCOME, recipes, STRICTLY, trial } from "../formats/recipes.js";
import { projectRoot, tempFolder } from "../support/files.js";
import { sources } from "./project.js";
import { succeed } from "./release.js";

const OPENAI_AGENTS = trial(
  "openai-responses",
  `import { Agent, MemorySession, OpenAIResponsesModel, run, setTraceProcessors, setTracingDisabled, tool } from "@openai/agents";
  import OpenAI from "openai";
  import { withHustles } from "./openai-agents.js";

  setTracingDisabled(true);
  setTraceProcessors([]);
  globalThis.fetch = () => Promise.reject(new Error("Only the stand-in may be called"));
  const client = new OpenAI({ fetch: api.fetch, apiKey: "test", baseURL: "http://127.0.0.1/v1" });
  const { model, needsApproval, recordAnswer } = withHustles(session, new OpenAIResponsesModel(client, "gpt-5"));
  const tools = [tool({ name: "bash", description: "", parameters: schema, execute, needsApproval: needsApproval("bash") })];
  const [agent, memory] = [new Agent({ name: "agent", model, tools }), new MemorySession()];
  for (let input = "Fix the build."; steps <= 30; ) {
    const result = await run(agent, input, { session: memory, maxTurns: 50, stream: streams });
    if (streams) for await (const _ of result);
    for (const interruption of result.interruptions) {
      result.state.reject(interruption);
      await recordAnswer(interruption.rawItem, false);
    }
    input = result.state;
  }
  const history = await memory.getItems();`,
);

/** It calls the callback as the SDK's types say, and never starts Claude Code. */
const CLAUDE_AGENT = `
  import { defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
  import { assessment, scriptedModel } from "hustle-runtime/testing";
  import { reviewed } from "./claude-agent.js";

  const model = scriptedModel([assessment(), assessment({ recommendation: "ask" })]);
  const loops = [{ name: "agent", model, contextWindow: 100_000 }];
  const rig = defineRig({ loops, store: memoryStore(), hustles: [permissionReviewHustle()] });
  const canUseTool = reviewed(await rig.openSession(), async () => false);
  for (const [at, command] of ["make", "git push", "git push"].entries()) {
    const options = { toolUseID: "toolu_" + at, signal: new AbortController().signal };
    console.log((await canUseTool("Bash", { command }, options)).behavior, model.calls.length);
  }
  await rig.shutdown();`;

async function compiled(recipe, packages, program) {
  const files = { "package.json": '{ "type": "module" }', [recipe]: recipes[recipe], "trial.js": program };
  const options = { cwd: tempFolder(files), env: { ...inject("env"), OPENAI_AGENTS_DISABLE_TRACING: "1" } };
  const wanted = [sources["the tarball"], "@types/node@20", "zod@4", ...packages];
  await succeed("npm", ["install", "--ignore-scripts", ...wanted], options);
  await succeed(`${projectRoot}node_modules/.bin/tsc`, [...STRICTLY, recipe], options);
  return (...args) => succeed("node", ["trial.js", ...args], options);
}

test("the recipe for the OpenAI Agents SDK compacts after an overflow, reviews and remembers a refusal", async () => {
  const run = await compiled("openai-agents.ts", ["@openai/agents@0.20"], OPENAI_AGENTS);
  for (const way of ["whole", "streamed"]) expect(JSON.parse(await run(way))).toEqual(OUTCOME);
});

test("the recipe for the Claude Agent SDK allows, denies, and remembers the refusal", async () => {
  // Claude Code's own binary is an optional dependency.
  const packages = ["--omit=optional", "@anthropic-ai/claude-agent-sdk@0.3"];
  const run = await compiled("claude-agent.ts", packages, CLAUDE_AGENT);
  expect(await run()).toBe("allow 1\ndeny 2\ndeny 2\n");
});
