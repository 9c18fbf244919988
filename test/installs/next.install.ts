import { readdirSync, renameSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder, writeFiles } from "../support/files.js";
import { toolModule } from "../support/project.js";
import { install, quickStart } from "./project.js";
import { freePort, startServer } from "./server.js";

const IMPORT = /^import [^;]*;$/gm;

const route = (imports, body) => `${imports}
  export const dynamic = "force-dynamic";
  export async function GET() {
    let printed = "";
    const console = { log: (...values) => (printed += values.join(" ") + "\\n") };
    try { ${body} } catch (error) { console.log(error.message); }
    return new Response(printed);
  }`;

const routes = {
  "app/quick-start/route.js": route(
    quickStart.code.match(IMPORT).join("\n"),
    quickStart.code.replace(IMPORT, ""),
  ),
  "app/tools/route.js": route(
    'import "hustle-runtime/ai-sdk"; import { own } from "own-tools"; import { evidenceFrom } from "../../probe.js";',
    'console.log(await evidenceFrom("glob", { pattern: "server.*" }), await evidenceFrom("own", {}, [own]));',
  ),
};

async function nextApp(manager, serverExternalPackages) {
  const project = await install({
    manager,
    beside: { next: "16", react: "19", "react-dom": "19", ai: "7", zod: "4" },
    files: {
      ...routes,
      "next.config.js": `export default ${JSON.stringify({ output: "standalone", serverExternalPackages })}`,
    },
  });
  writeFiles(`${project.cwd}/node_modules/own-tools`, {
    "package.json": '{ "name": "own-tools", "type": "module", "main": "index.js" }',
    "index.js": toolModule('"mine"'),
  });
  return project;
}

/** Builds, and serves the output from a folder that has nothing else, as a container would. */
async function deploy({ cwd, env, exec }, bundler) {
  await exec("node_modules/.bin/next", "build", `--${bundler}`);
  const deployed = `${tempFolder()}/app`;
  renameSync(`${cwd}/.next/standalone`, deployed);
  const port = await freePort();
  const options = { cwd: deployed, env: { ...env, HOSTNAME: "127.0.0.1", PORT: port } };
  onTestFinished(await startServer("node", ["server.js"], options));
  return { deployed, get: async (path) => (await fetch(`http://127.0.0.1:${port}/${path}`)).text() };
}

test.each([
  ["npm", ["turbopack", "webpack"]],
  ["pnpm", ["turbopack"]],
])(
  "a Next.js standalone build with %s and %j runs the quick start and evidence tools",
  async (manager, bundlers) => {
    const app = await nextApp(manager, ["hustle-runtime", "own-tools"]);
    for (const bundler of bundlers) {
      const { deployed, get } = await deploy(app, bundler);
      expect(await get("quick-start"), bundler).toBe(quickStart.prints);
      expect(await get("tools"), bundler).toBe("server.js mine\n");
      // The shell rules run on a worker, and need a parser that the host never imports.
      const rules = readdirSync(deployed, { recursive: true }).find((file) =>
        file.endsWith("rules/examine.js"),
      );
      await app.node(`${deployed}/${rules}`);
    }
  },
);

test("a Next.js app that bundles the package is told what to set", async () => {
  const { get } = await deploy(await nextApp("pnpm", []), "turbopack");
  expect(await get("quick-start")).toMatch(/serverExternalPackages/);
});
