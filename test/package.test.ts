import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { codeBlocks } from "./support/docs.js";
import { node, projectRoot, run, tempFolder } from "./support/files.js";
import { linkPackages } from "./support/project.js";

const { dependencies, version } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
const [quickStart] = codeBlocks("README.md");
const packed = mkdtempSync(join(tmpdir(), "hustle-pack-"));
const tarball = join(packed, `hustle-runtime-${version}.tgz`);
const tool = (name, args, options?) => run(join(projectRoot, "node_modules/.bin", name), args, options);

beforeAll(async () => {
  // Other tests are using dist/, so it must not be built again.
  expect(await run("npm", ["pack", "--ignore-scripts", "--pack-destination", packed])).toMatchObject({
    code: 0,
  });
});
afterAll(() => rmSync(packed, { recursive: true }));

/** The tarball and its dependencies in an empty folder, with no optional peer. */
async function installedWith(files) {
  const cwd = linkPackages(tempFolder(files), [...Object.keys(dependencies), "@types/node"]);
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

test("publint and are-the-types-wrong find nothing", async () => {
  expect(await tool("publint", ["run", tarball, "--strict"])).toMatchObject({ code: 0 });
  expect(await tool("attw", [tarball, "--profile=esm-only"])).toMatchObject({ code: 0 });
});
