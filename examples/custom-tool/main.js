// Gives the reviewer a tool of your own, and tries it with a scripted model: node examples/custom-tool/main.js [SCRIPT]
import { defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { standardEvidenceTools } from "hustle-runtime/tools";
import { print } from "../support/command-line.js";
import { npmScript } from "./npm-script.js";

const name = process.argv[2] ?? "test";
const model = scriptedModel([
  { calls: [{ toolName: "npm_script", input: { name } }] },
  ({ prompt }) => {
    const steps = prompt.at(-1).content[0].output.value;
    return assessment({ rationale: steps, recommendation: /\b(rm|curl)\b/.test(steps) ? "ask" : "allow" });
  },
]);

const rig = defineRig({
  loops: [{ name: "assistant", model, contextWindow: 128_000 }],
  store: memoryStore(),
  hustles: [
    permissionReviewHustle({ evidence: { revision: "npm-1", tools: [...standardEvidenceTools, npmScript] } }),
  ],
});
const session = await rig.openSession({ workspace: "." });
const verdict = await session.reviewPermission({ toolName: "bash", input: { command: `npm run ${name}` } });
print(`${verdict.decision}\n${verdict.assessment?.rationale ?? verdict.error.message}`);
await rig.shutdown();
