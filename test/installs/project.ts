import { readFileSync } from "node:fs";
import sqlite from "better-sqlite3/package.json" with { type: "json" };
import { inject } from "vitest";
import { codeBlocks } from "../support/docs.js";
import { tempFolder } from "../support/files.js";
import { succeed } from "./release.js";

export const [quickStart] = codeBlocks("README.md");
export const sources = inject("sources");

/** The version for which the setup has a binary. */
const pinned = { "better-sqlite3": sqlite.version };

/** Each manager's settings are those that docs/installing.md asks of a user, and the pin. */
const managers = {
  npm: () => ({ manifest: { overrides: pinned } }),
  pnpm: (source) => ({
    files: {
      "pnpm-workspace.yaml": JSON.stringify({
        overrides: pinned,
        allowBuilds: {
          "better-sqlite3": true,
          ...(source.startsWith("git") && { [`hustle-runtime@git+${source}`]: true }),
        },
      }),
    },
  }),
  yarn: (source) => ({
    manifest: { resolutions: pinned, dependenciesMeta: { "better-sqlite3": { built: true } } },
    files: {
      "yarn.lock": "",
      ".yarnrc.yml": JSON.stringify({
        nodeLinker: "pnp",
        approvedGitRepositories: [source.replace(/#.*/, "")],
      }),
    },
  }),
};

/** A user's project, outside the checkout, with the package installed. */
export async function install({ manager = "npm", source = sources["the tarball"], beside = {}, files = {} }) {
  const settings = managers[manager](source);
  const dependencies = { "hustle-runtime": source, ...beside };
  const cwd = tempFolder({
    "package.json": JSON.stringify({ private: true, type: "module", dependencies, ...settings.manifest }),
    "quick-start.js": quickStart.code,
    "probe.js": readFileSync(new URL("probe.js", import.meta.url)),
    ...settings.files,
    ...files,
  });
  const options = { cwd, env: inject("env") };
  const exec = (file, ...args) => succeed(file, args, options);
  await exec(manager, "install");
  const node = (...args) => (manager === "yarn" ? exec("yarn", "node", ...args) : exec("node", ...args));
  return { ...options, exec, node };
}
