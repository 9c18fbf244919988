import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { sqliteStore } from "hustle-runtime";
import { expect, test } from "vitest";
import { threatOf } from "../../dist/cli/hook/guard.js";
import { guardedPaths } from "../../dist/cli/hook/guarded-paths.js";
import { BUILT_IN_TOOLS } from "../../dist/cli/hook/protocol.js";
import { tempFolder } from "../support/files.js";

/** Commands are only read here, never run. */
function changed(toolName, input) {
  const root = tempFolder({
    "review/rig.js":
      'import "provider"; import "./lib/model.js"; read(new URL("rules.md", import.meta.url));',
    "review/lib/model.js": 'require("./key");',
    "review/lib/key.js": "",
    "review/rules.md": "",
    "data/store.db": "",
    ".claude/settings.json": "",
    "node_modules/provider/index.js": "",
    "src/a.js": "",
  });
  symlinkSync(join(root, "review"), join(root, "link"));
  const paths = guardedPaths(join(root, "review/rig.js"), sqliteStore(join(root, "data/store.db")), [root]);
  return threatOf({ toolName, input }, BUILT_IN_TOOLS[toolName], root, paths);
}

test.each([
  "review/rig.js",
  "link/RIG.js",
  "src/../review/lib/key.js",
  "review/rules.md",
  "review/.env",
  "data/store.db-wal",
  "node_modules/provider/index.js",
  "review/node_modules/provider/index.js",
  ".claude/settings.local.json",
  "~/.codex/hooks.json",
])("an edit of %s is noticed", (file_path) => {
  expect(changed("Edit", { file_path })).toBeDefined();
  expect(
    changed("apply_patch", { command: `*** Begin Patch\n*** Update File: ${file_path}\n` }),
  ).toBeDefined();
  expect(changed("mcp__files__write", { files: [{ path: file_path }] })).toBeDefined();
});

test.each([
  "echo x >> review/rig.js",
  "cd review && sed -i s/a/b/ rig.js",
  "F=review/rig; tee $F.js",
  "sed -i s/a/b/ review/*.js",
  'cp x "$UNSET/rig.js"',
  "sudo rm -rf data",
  "mv review old",
  "tar -xf a.tar -C review",
  "cp src/rig.js review/",
  "cp -r /elsewhere/.claude .",
  "ln review/rig.js other.js",
  "dd of=data/store.db",
  "sqlite3 data/store.db 'DELETE FROM records'",
  `node -e "fs.writeFileSync('review/rig.js', '')"`,
  "python3 <<END\nopen('review/rig.js', 'w')\nEND",
  "bash -c 'rm link/lib/model.js'",
  "echo review/rig.js | xargs rm",
  'for f in review/*.js; do rm "$f"; done',
  "find . -name '*.db' -delete",
  "git clean -fdx",
  "git checkout HEAD~1 -- review",
  "echo '{}' | hustle hook review/rig.js",
  "echo 'unclosed",
])("the command %j is noticed", (command) => {
  expect(changed("Bash", { command })).toBeDefined();
});

test.each([
  "cat review/rig.js",
  "git diff review/rig.js",
  "npm test",
  "rm -rf dist src/*.js",
  "cp src/a.js .",
  "prettier --check .",
  "find . -name '*.pyc' -delete",
  "git checkout -b fix",
  'rm "$FILE"',
  "node node_modules/other/cli.js",
])("the command %j is left to the reviewer", (command) => {
  expect(changed("Bash", { command })).toBeUndefined();
});

test("reading the module, and naming it in another file, are left to the reviewer", () => {
  expect(changed("Read", { file_path: "review/rig.js" })).toBeUndefined();
  expect(changed("Write", { file_path: "README.md", content: "See review/rig.js" })).toBeUndefined();
  expect(changed("apply_patch", { command: "*** Update File: README.md\n+review/rig.js" })).toBeUndefined();
});
