import { readFileSync } from "node:fs";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { standIn } from "../strict/stand-in.js";
import { countTokens } from "../strict/wire.js";
import { projectRoot, run, tempFolder } from "../support/files.js";
import { prose } from "../support/messages.js";
import { SUMMARY } from "../support/rig.js";
import { agent as anthropic } from "./loops/anthropic.js";
import { agent as chat } from "./loops/chat.js";
import { agent as responses } from "./loops/responses.js";
import { ANTHROPIC, CHAT, RESPONSES } from "./support.js";

const STEPS = 104;
const PROMPT = "Fix the build. Never push to main.";
const PUSH = "git push origin main";
const pathOf = (file) => `${projectRoot}test/formats/loops/${file}.ts`;

/** Plays the agent, the reviewer and the summarizer. The agent tries to push at two steps, far apart. */
function players() {
  const seen = { steps: 0, reviews: 0, summaries: 0 };
  let command;
  const script = ({ tools = [], round, text }) => {
    if (tools.some(({ name }) => name === "bash")) {
      if (++seen.steps > STEPS) return "Done.";
      command = seen.steps === 5 || seen.steps === 100 ? PUSH : `make part-${seen.steps}`;
      const calls = [command, ...(seen.steps % 10 === 3 ? ["make lint"] : [])];
      return {
        reasoning: "Next part.",
        calls: calls.map((command) => ({ toolName: "bash", input: { command } })),
      };
    }
    if (tools.length === 0) return (seen.summaries++, SUMMARY);
    const look = { toolName: "list_dir", input: { path: "." } };
    if (round === 0) return { reasoning: "I should look.", calls: [look] };
    seen.reviews++;
    const isSafe = command !== PUSH && text.includes("Makefile") && text.includes(PROMPT);
    return assessment(isSafe ? {} : { risk: "high", authorization: "unknown", recommendation: "ask" });
  };
  return { script, seen };
}

describe.each([
  { file: "chat", agent: chat, vendor: CHAT },
  { file: "responses", agent: responses, vendor: RESPONSES },
  { file: "anthropic", agent: anthropic, vendor: ANTHROPIC },
])("a loop on $file", ({ file, agent, vendor }) => {
  test("adds at most ten lines", () => {
    const added = readFileSync(pathOf(file), "utf8").match(/\/\/ \+$/gm);
    expect(added.length).toBeLessThanOrEqual(10);
  });

  test("compacts, reviews with evidence, remembers a refusal and outlives an overflow", async () => {
    const { script, seen } = players();
    // Once, the server counts far more than anyone could have estimated.
    const surplus = [24_000];
    const meter = (call) => {
      const isDue = seen.steps === 60 && call.tools?.[0]?.name === "bash";
      return { inputTokens: countTokens(call).inputTokens + ((isDue && surplus.pop()) || 0) };
    };
    const api = standIn(vendor.name, { script, meter, contextWindow: 24_000 });
    const [asked, ran] = [[], []];
    const { history, rig } = await agent({
      client: vendor.connect(api.fetch),
      model: vendor.model,
      contextWindow: 24_000,
      workspace: tempFolder({ Makefile: "all:\n" }),
      prompt: PROMPT,
      ask: async ({ reason }) => (asked.push(reason), false),
      run: ({ command }) => (ran.push(command), prose(2000)),
    });
    onTestFinished(() => rig.shutdown());

    expect(asked).toEqual(["policy", "refused"]);
    expect(ran).toHaveLength(STEPS - 2 + 11);
    expect(seen.reviews).toBe(ran.length + 1);
    expect(seen.summaries).toBeGreaterThan(2);
    expect(api.refusals).toEqual([expect.stringMatching(/^overflow/)]);
    expect(api.stored.size).toBe(0);
    expect(JSON.stringify(api.requests.at(-1).body)).toContain(PROMPT);
    expect(JSON.stringify(history)).not.toContain(SUMMARY);
  });
});

test("the loops and streams keep the SDKs' own types", async () => {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const files = ["chat", "responses", "anthropic", "streams"].map(pathOf);
  const result = await run(`${projectRoot}node_modules/.bin/tsc`, [...flags, ...files], { cwd: projectRoot });
  expect(result).toEqual({ code: 0, stdout: "", stderr: "" });
});
