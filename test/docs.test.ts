import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { codeBlocks, pages } from "./support/docs.js";
import { node, projectRoot, run, tempFolder } from "./support/files.js";
import { linkPackages } from "./support/project.js";

const MODEL = `
  export { standIn as model } from "${projectRoot}examples/support/stand-in.js";
  import { standIn } from "${projectRoot}examples/support/stand-in.js";
  import { asChatModel } from "${projectRoot}examples/support/as-chat-model.js";
  export const chatModel = asChatModel(standIn);`;
const MODEL_TYPES = `
  export const model: ReturnType<typeof import("@ai-sdk/openai").openai.chat>;
  export const chatModel: import("@langchain/core/language_models/chat_models").BaseChatModel;`;
const CLIENTS = `
  import Anthropic from "@anthropic-ai/sdk";
  import OpenAI from "openai";
  import { standIn as backend } from "${projectRoot}examples/support/stand-in.js";
  import { standIn } from "${projectRoot}test/strict/stand-in.js";
  const on = (api) => ({ fetch: standIn(api, { backend }).fetch, apiKey: "test", baseURL: "http://127.0.0.1" });
  export const openai = new OpenAI(on("openai-chat"));
  export const anthropic = new Anthropic(on("anthropic"));`;
const CLIENT_TYPES = `
  export const openai: import("openai").OpenAI;
  export const anthropic: import("@anthropic-ai/sdk").Anthropic;`;

const blocks = pages.flatMap(codeBlocks);

const project = () =>
  linkPackages(
    tempFolder({
      "package.json": '{ "type": "module" }',
      "model.js": MODEL,
      "model.d.ts": MODEL_TYPES,
      "clients.js": CLIENTS,
      "clients.d.ts": CLIENT_TYPES,
      ...Object.fromEntries(blocks.map(({ file, code }) => [file, code])),
    }),
  );

test("the examples compile", async () => {
  const files = blocks.map(({ file }) => file).filter((file) => file.endsWith(".ts"));
  const flags = "--noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const result = await run(`${projectRoot}node_modules/.bin/tsc`, [...flags, ...files], { cwd: project() });
  expect(files.length).toBeGreaterThan(10);
  expect(result).toEqual({ code: 0, stdout: "", stderr: "" });
});

test("the README's lines for an existing agent have its calls reviewed", async () => {
  const [, diff] = /^```diff\n([^]*?)^```/m.exec(readFileSync(join(projectRoot, "README.md"), "utf8"));
  const program = `
    import { generateText, tool } from "ai";
    import { z } from "zod";
    import { model } from "./model.js";
    const tools = { bash: tool({ inputSchema: z.object({ command: z.string() }), execute: () => "ran" }) };
    const messages = [{ role: "user", content: "$ rm -r build" }];
    ${diff.replace(/^-.*|^\+/gm, "")}
    console.log(result.content.at(-1).type);`;
  const result = await node(["--input-type=module", "--eval", program], { cwd: project() });
  expect(result).toEqual({ code: 0, stdout: "tool-approval-request\n", stderr: "" });
});

test.each(blocks)("$file prints what it says", async ({ file, prints }) => {
  const main = `await import("./${file}")`;
  const result = await node(["--import=tsx", "--input-type=module", "--eval", main], { cwd: project() });
  expect(result).toEqual({ code: 0, stdout: prints, stderr: "" });
});

test.each(pages)("the links in %s lead somewhere", (page) => {
  const anchorsOf = (path) =>
    [...readFileSync(path, "utf8").matchAll(/^#+ (.+)/gm)].map(([, title]) =>
      title.toLowerCase().replaceAll(" ", "-"),
    );
  const path = join(projectRoot, page);
  const broken = [...readFileSync(path, "utf8").matchAll(/\]\(([^)#]*)#?([^)]*)\)/g)].filter(
    ([, file, anchor]) => {
      const target = file ? join(dirname(path), file) : path;
      return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});
