import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { nodeFileTrace } from "@vercel/nft";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { requirePeer } from "../dist/hosts/peer-version.js";
import { copyCheckout, pack } from "./installs/release.js";
import { codeBlocks } from "./support/docs.js";
import { node, projectRoot, run, tempFolder, writeFiles } from "./support/files.js";
import { linkPackages, toolModule } from "./support/project.js";

const { dependencies, exports, bin } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
const [quickStart] = codeBlocks("README.md");
const packed = mkdtempSync(join(tmpdir(), "hustle-pack-"));
const tool = (name, args, options?) => run(join(projectRoot, "node_modules/.bin", name), args, options);
let tarball;

beforeAll(async () => {
  tarball = await pack(writeFiles(copyCheckout(packed), { "dist/stale.js": "export const stale = true;" }));
});
afterAll(() => rmSync(packed, { recursive: true }));

/** The tarball and its dependencies in an empty folder, with no optional peer but those given. */
async function installedWith(files, peers = []) {
  const cwd = linkPackages(tempFolder(files), [...Object.keys(dependencies), "@types/node", ...peers]);
  const target = join(cwd, "node_modules/hustle-runtime");
  mkdirSync(target);
  await run("tar", ["-xzf", tarball, "--strip-components=1", "-C", target]);
  return { cwd };
}

function asCommonJs(code) {
  const body = code.replace(/^import (.*) from (".*");$/gm, "const $1 = require($2);");
  return `(async () => {\n${body}})();`;
}

test.each([
  ["main.mjs", quickStart.code],
  ["main.cjs", asCommonJs(quickStart.code)],
])("the quick start runs from the tarball as %s", async (file, code) => {
  const result = await node([file], await installedWith({ [file]: code }));
  expect(result).toEqual({ code: 0, stdout: quickStart.prints, stderr: "" });
});

test.each(["--module nodenext", "--module preserve --moduleResolution bundler"])(
  "its declarations are sound under %s",
  async (resolution) => {
    const others = 'export * as tools from "hustle-runtime/tools"; export * from "hustle-runtime/postgres";';
    const project = await installedWith({ "main.mts": quickStart.code + others });
    const flags = `--noEmit --strict --types node --target es2023 ${resolution}`.split(" ");
    expect(await tool("tsc", [...flags, "main.mts"], project)).toEqual({ code: 0, stdout: "", stderr: "" });
  },
);

test("the scripted model is an AI SDK model in a project whose lib has dom", async () => {
  const main = `
    import { generateText } from "ai";
    import { scriptedModel } from "hustle-runtime/testing";
    await generateText({ model: scriptedModel("Hi."), prompt: "Hello." });`;
  const project = await installedWith({ "main.mts": main }, ["ai"]);
  const flags = "--noEmit --strict --skipLibCheck --types node --lib es2023,dom --module nodenext".split(" ");
  expect(await tool("tsc", [...flags, "main.mts"], project)).toEqual({ code: 0, stdout: "", stderr: "" });
});

test("the tarball holds no code that a file tracer misses: nothing stale, and each thread's files are named", async () => {
  const base = join((await installedWith({})).cwd, "node_modules/hustle-runtime");
  const entries = [...Object.values(exports).map((entry) => entry.default ?? entry), ...Object.values(bin)];
  // Next.js traces with `mixedModules`.
  const { fileList } = await nodeFileTrace(
    entries.map((entry) => join(base, entry)),
    { base, ignore: ["../**"], mixedModules: true },
  );
  const missed = readdirSync(base, { recursive: true })
    .filter((file) => file.endsWith(".js") && !fileList.has(file))
    // A module of types alone compiles to nothing.
    .filter((file) => !/^(\/\*[^]*?\*\/\s*)?export \{\};\s*$/.test(readFileSync(join(base, file), "utf8")));
  expect(missed).toEqual([]);
});

describe.each(["import", "require"])("through %s, an adapter", (load) => {
  const loading = (adapter, project) =>
    node(
      [
        "--eval",
        `(async () => ${load}("hustle-runtime/${adapter}"))().then(() => console.log("loaded"), (error) => console.log(error.message))`,
      ],
      project,
    );

  test("loads beside its peers", async () => {
    const project = await installedWith({}, ["ai", "langchain", "@langchain/core"]);
    for (const adapter of ["ai-sdk", "langchain"]) {
      expect(await loading(adapter, project)).toEqual({ code: 0, stdout: "loaded\n", stderr: "" });
    }
  });

  test("names the peer that is missing", async () => {
    expect((await loading("ai-sdk", await installedWith({}))).stdout).toMatch(/Cannot find package 'ai'/);
  });
});

test.each([
  ["7.9.2", true],
  ["7.10.0", true],
  ["7.9.1", false],
  ["6.99.0", false],
  ["8.0.0", false],
  ["70.0.0", false],
])("an adapter that needs 7.9.2 takes %s: %s", (version, isTaken) => {
  const check = expect(() => requirePeer({ name: "ai", version }, "7.9.2"));
  (isTaken ? check.not : check).toThrow(`needs ai 7.9.2 or a later 7.x, and ${version} is installed`);
});

test("without tsx, a TypeScript tool runs where Node strips types, and elsewhere asks for it", async () => {
  const project = await installedWith({
    "probe.mjs": readFileSync(join(projectRoot, "test/installs/probe.js")),
    "tool.mts": toolModule('"typed" as string'),
    "main.mts": `
      import { evidenceFrom } from "./probe.mjs";
      import { own } from "./tool.mts";
      console.log(await evidenceFrom("own", {}, [own]));`,
  });
  const { stdout } = await node(["--import", import.meta.resolve("tsx"), "main.mts"], project);
  expect(stdout).toMatch(process.features.typescript ? /^typed/ : /is TypeScript, so install tsx/);
});

test("publint and are-the-types-wrong find nothing", async () => {
  expect(await tool("publint", ["run", tarball, "--strict"])).toMatchObject({ code: 0 });
  expect(await tool("attw", [tarball, "--profile=esm-only"])).toMatchObject({ code: 0 });
});
