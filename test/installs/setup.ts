/** Makes what every install starts from: the tarball, a repository, and the package managers. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { constants, setPriority, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import sqlite from "better-sqlite3/package.json" with { type: "json" };
import { git, gitRepository, projectRoot, writeFiles } from "../support/files.js";
import { copyCheckout, pack, succeed } from "./release.js";
import { freePort, startServer } from "./server.js";

export default async function setup({ provide }) {
  setPriority(constants.priority.PRIORITY_LOW);
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "hustle-installs-")));
  const repository = gitRepository({}, copyCheckout(join(scratch, "hustle-runtime.git")));
  const tarball = await pack(copyCheckout(join(scratch, "packed")));
  // Yarn takes no git URL without a host.
  const port = await freePort();
  const daemon = [
    "--verbose",
    "--export-all",
    `--base-path=${scratch}`,
    "--listen=127.0.0.1",
    `--port=${port}`,
  ];
  const stopGit = await startServer("git", ["daemon", ...daemon, repository]);
  const commit = git(repository, "rev-parse", "HEAD").trim();
  provide("sources", {
    "the tarball": `file:${tarball}`,
    "a git URL": `git://127.0.0.1:${port}/hustle-runtime.git#${commit}`,
  });

  const managers = writeFiles(join(scratch, "managers"), { "package.json": "{}" });
  await succeed("npm", ["install", "--prefer-offline", "pnpm@12", "@yarnpkg/cli-dist@4"], { cwd: managers });

  // `npm run` would otherwise lend its settings and the checkout's programs to the projects.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_|NODE_ENV$|NODE_PATH$)/.test(name),
  );
  const path = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  provide("env", {
    ...Object.fromEntries(inherited),
    PATH: [join(managers, "node_modules/.bin"), ...path].join(delimiter),
    npm_config_prefer_offline: "true",
    npm_config_better_sqlite3_local_prebuilds: await prebuildSqlite(join(scratch, "prebuilds")),
    YARN_NPM_REGISTRY_SERVER: (await succeed("npm", ["config", "get", "registry"])).trim(),
    YARN_ENABLE_IMMUTABLE_INSTALLS: "false",
    YARN_ENABLE_TELEMETRY: "false",
    NEXT_TELEMETRY_DISABLED: "1",
  });
  return () => stopGit().then(() => rmSync(scratch, { recursive: true }));
}

/** Offers the checkout's binary to better-sqlite3's install script, so that no install compiles it. */
async function prebuildSqlite(folder) {
  mkdirSync(folder);
  const { versions, platform, arch } = process;
  const archive = join(
    folder,
    `better-sqlite3-v${sqlite.version}-node-v${versions.modules}-${platform}-${arch}.tar.gz`,
  );
  const cwd = join(projectRoot, "node_modules/better-sqlite3");
  await succeed("tar", ["-czf", archive, "build/Release/better_sqlite3.node"], { cwd });
  return folder;
}
