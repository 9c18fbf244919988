import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { toolModule } from "../support/project.js";
import { install, quickStart, sources } from "./project.js";

const files = {
  "notes.txt": "A needle.",
  "search.js": `
    import { evidenceFrom } from "./probe.js";
    console.log(await evidenceFrom("grep", { pattern: "needle\\\\.$" }));`,
};
const cases = ["npm", "pnpm", "yarn"].flatMap((manager) =>
  Object.keys(sources).map((from) => [manager, from]),
);

test.each(cases)(
  "%s installs it from %s, and the quick start and the evidence tools run",
  async (manager, from) => {
    const { cwd, node, exec } = await install({ manager, source: sources[from], files });
    expect(await node("quick-start.js")).toBe(quickStart.prints);
    expect(await node("search.js")).toMatch(/^notes.txt.*A needle/);
    expect(
      await exec(manager, "exec", ...(manager === "npm" ? ["--no", "--"] : []), "hustle", "--help"),
    ).toMatch(/sessions/);
    expect(existsSync(`${cwd}/node_modules`)).toBe(manager !== "yarn");
    expect(existsSync(`${cwd}/node_modules/tsx`)).toBe(false);
  },
);

test("under Plug'n'Play, a TypeScript tool and an adapter load, and so do threads without `yarn node`", async () => {
  const { node, exec } = await install({
    manager: "yarn",
    beside: { ai: "7", tsx: "4", zod: "4" },
    files: {
      "tool.ts": toolModule('"typed" as string'),
      "main.js": `
        import "hustle-runtime/ai-sdk";
        import { evidenceFrom } from "./probe.js";
        import { own } from "./tool.ts";
        console.log(await evidenceFrom("own", {}, [own]));`,
    },
  });
  expect(await node("--import=tsx", "main.js")).toBe("typed\n");
  const hooks = ["--require", "./.pnp.cjs", "--loader=./.pnp.loader.mjs"];
  expect(await exec("node", ...hooks, "quick-start.js")).toBe(quickStart.prints);
});
