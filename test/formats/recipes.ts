import { readFileSync } from "node:fs";
import { projectRoot } from "../support/files.js";

const fences = readFileSync(`${projectRoot}docs/recipes.md`, "utf8").matchAll(
  /^```typescript\n(\/\/ (\S+)\n[^]*?)^```/gm,
);

/** By file name. Each needs packages of its own, so the test of the other pages' examples leaves them out. */
export const recipes = Object.fromEntries([...fences].map(([, code, file]) => [file, code]));
export const STRICTLY = "--strict --skipLibCheck --module nodenext --target es2023 --types node".split(" ");

/** A program that has a recipe work on a strict stand-in. `body` runs the agent, and defines its `history`. */
export const trial = (api, body) => `
  import { compactionHustle, defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
  import { assessment, scriptedModel } from "hustle-runtime/testing";
  import { z } from "zod";
  import { standIn } from "${projectRoot}test/strict/stand-in.js";

  const streams = process.argv.includes("streamed");
  let steps = 0;
  const script = () => {
    const command = ++steps === 3 || steps === 28 ? "git push" : "make";
    return steps > 30 ? "Done." : { reasoning: "Next.", calls: [{ toolName: "bash", input: { command } }] };
  };
  // The server holds less than the rig believes, so it is an overflow that starts each compaction.
  const api = standIn("${api}", { script, contextWindow: 8000 });
  const side = scriptedModel(({ tools }) => (tools ? assessment(steps === 3 ? { recommendation: "ask" } : {}) : "In brief."));
  const loops = [{ name: "agent", model: side, contextWindow: 12_000 }];
  const rig = defineRig({ loops, store: memoryStore(), hustles: [compactionHustle(), permissionReviewHustle()] });
  const session = await rig.openSession();
  const asked = [];
  session.on("reviewed", ({ decision, reason }) => decision === "ask" && asked.push(reason));
  let ran = 0;
  const schema = z.object({ command: z.string() });
  const execute = async () => (ran++, "the quick brown fox ".repeat(100));
  ${body}
  const refusals = [...new Set(api.refusals.map((refusal) => refusal.split(":")[0]))];
  const isWhole = !JSON.stringify(history).includes("In brief.");
  console.log(JSON.stringify({ ran, asked: [...new Set(asked)], refusals, isWhole }));
  await rig.shutdown();`;

export const OUTCOME = { ran: 28, asked: ["policy", "refused"], refusals: ["overflow"], isWhole: true };
