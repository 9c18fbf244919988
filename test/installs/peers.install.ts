import { readdirSync } from "node:fs";
import { describe, expect, inject, test } from "vitest";
import { projectRoot, tempFolder } from "../support/files.js";
import { linkPackages } from "../support/project.js";
import { install, quickStart, sources } from "./project.js";
import { copyCheckout, succeed } from "./release.js";

describe("peers", () => {
  test.each([
    ["ai-sdk", { ai: "5.0.0" }, /needs ai 7\.\d+\.\d+ .* 5\.0\.0 is installed/],
    ["ai-sdk", { ai: "6" }, /needs ai 7\.\d+\.\d+ .* 6\.\d+\.\d+ is installed/],
    [
      "langchain",
      { langchain: "1.0.1", "@langchain/core": "1" },
      /needs langchain 1\.\d+\.\d+ .* 1\.0\.1 is installed/,
    ],
  ])(
    "/%s names the version that it needs beside %j, where the core runs",
    async (adapter, beside, message) => {
      const { node } = await install({ beside });
      expect(await node("quick-start.js")).toBe(quickStart.prints);
      for (const load of ["import", "require"]) {
        const program = `(async () => ${load}("hustle-runtime/${adapter}"))().catch((error) => console.log(error.message))`;
        expect(await node("--input-type=commonjs", "--eval", program)).toMatch(message);
      }
    },
  );

  test.each([
    ["ai-sdk", ["ai@7.0.82"]],
    ["langchain", ["langchain@1.6.0", "@langchain/core@1.5.0"]],
  ])("/%s passes its tests on the oldest versions that it takes: %j", async (adapter, oldest) => {
    const env = inject("env");
    const outer = tempFolder({ "package.json": "{}" });
    await succeed("npm", ["install", ...oldest], { cwd: outer, env });
    // What the inner folder lacks is found in the outer one.
    const others = readdirSync(`${projectRoot}/node_modules`).filter(
      (name) => !/^(ai|@?langchain)$/.test(name) || !readdirSync(`${outer}/node_modules`).includes(name),
    );
    const cwd = linkPackages(copyCheckout(`${outer}/checkout`), others);
    const tarball = sources["the tarball"].replace("file:", "");
    await succeed("tar", ["-xzf", tarball, "--strip-components=1", "package/dist"], { cwd });
    const tests = ["run", `test/hosts/${adapter}`, "--maxWorkers=1", "--no-color"];
    expect(await succeed("node_modules/.bin/vitest", tests, { cwd, env })).toMatch(/Tests +\d+ passed/);
  });
});
