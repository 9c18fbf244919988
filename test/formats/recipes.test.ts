import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { node, projectRoot, run, tempFolder } from "../support/files.js";
import { linkPackages } from "../support/project.js";
import { OUTCOME, recipes, STRICTLY, trial } from "./recipes.js";

const TRIAL = trial(
  "openai-chat",
  `import { generateText, stepCountIs, streamText, tool } from "ai";
  import { withHustles } from "./ai-sdk-6.js";

  const { model, needsApproval } = withHustles(session, Object.create(api.model, { specificationVersion: { value: "v3" } }));
  const tools = { bash: tool({ inputSchema: schema, execute, needsApproval: needsApproval("bash") }) };
  const history = [{ role: "user", content: "Fix the build." }];
  while (steps <= 30) {
    const result = await (streams ? streamText : generateText)({ model, tools, messages: history, stopWhen: stepCountIs(50) });
    history.push(...(await result.response).messages);
    for (const { type, approvalId } of await result.content) {
      if (type !== "tool-approval-request") continue;
      history.push({ role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: false }] });
    }
  }`,
);

test("the recipe for AI SDK 6 compiles, compacts after an overflow, reviews and remembers a refusal", async () => {
  const files = {
    "package.json": '{ "type": "module" }',
    "ai-sdk-6.ts": recipes["ai-sdk-6.ts"],
    "trial.js": TRIAL,
  };
  const cwd = linkPackages(tempFolder(files), ["zod", "@types/node"]);
  symlinkSync(`${projectRoot}node_modules/ai6`, `${cwd}/node_modules/ai`);
  symlinkSync(projectRoot, `${cwd}/node_modules/hustle-runtime`);
  const compiled = await run(`${projectRoot}node_modules/.bin/tsc`, [...STRICTLY, "ai-sdk-6.ts"], { cwd });
  expect(compiled).toEqual({ code: 0, stdout: "", stderr: "" });
  for (const way of ["whole", "streamed"]) {
    const result = await node(["trial.js", way], { cwd });
    expect(result).toEqual({ code: 0, stdout: `${JSON.stringify(OUTCOME)}\n`, stderr: "" });
  }
});
