import { chmodSync, linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { rulesFor } from "./support.js";

test("a write names its real file, and whether that exists", async () => {
  const root = tempFolder({ "src/a.ts": "" });
  symlinkSync("src", join(root, "lib"));
  const { write } = rulesFor(root);
  expect(await write("lib/a.ts", { old_string: "a", new_string: "b" })).toEqual({
    writes: { file: "src/a.ts", exists: true, isOrdinary: true },
  });
  for (const file of [
    "docs/new.md",
    "src/hooks/use-a.ts",
    "src/theme/dark.json",
    "übung/漢.py",
    "app/(a)/[b].tsx",
  ]) {
    expect(await write(join(root, file))).toEqual({ writes: { file, exists: false, isOrdinary: true } });
  }
  expect((await write("/elsewhere/a.ts")).writes).toEqual({
    file: "/elsewhere/a.ts",
    exists: false,
    isOrdinary: false,
  });
});

test("files that are secret, make something run or grant rights are not ordinary", async () => {
  const root = tempFolder({
    "package.json": "",
    "a.ts": "",
    "b.ts": "",
    "c.ts": "",
    run: "",
    "private/a.ts": "",
  });
  symlinkSync("package.json", join(root, "notes.txt"));
  symlinkSync("b.ts", join(root, "CLAUDE.md"));
  symlinkSync("/elsewhere/a", join(root, "dangling"));
  linkSync(join(root, "a.ts"), join(root, "twin.ts"));
  chmodSync(join(root, "run"), 0o755);
  const { write } = rulesFor(root, { access: ({ needs }) => !needs[0].path.includes("private/") });
  const paths = `.env site.pem .git/config sub/.GIT/hooks/pre-commit .github/workflows/ci.yml .husky/pre-push
    hooks/pre-commit hooks/pre-tool.js Jenkinsfile sub/package.json package.json. PACKAG~1.JSO Makefile Cargo.toml setup.py conftest.py
    vite.config.ts tsconfig.json .vscode/tasks.json .claude/settings.json .mcp.json AGENTS.md docs/CLAUDE.md
    CLAUDE.md deploy.sh node_modules/a/index.js notes.txt dangling twin.ts run private private/a.ts ../a.ts ~/a.ts`;
  for (const path of paths.split(/\s+/)) expect.soft((await write(path)).writes.isOrdinary, path).toBe(false);
  expect((await write("c.ts")).writes.isOrdinary).toBe(true);
  for (const others of [{ moveTo: ".git/config" }, { cwd: "sub" }, { mode: 0o755 }]) {
    expect((await write("c.ts", others)).writes.isOrdinary).toBe(false);
  }
});

test("a command names the files that it would run", async () => {
  const files = ["a.sh", "b.js", "pre.js", "data.csv", "tools/c.py", "package.json", "Makefile"];
  const { shell } = rulesFor(tempFolder(Object.fromEntries(files.map((name) => [name, ""]))));
  const expected = {
    "./a.sh data.csv": ["a.sh"],
    "sudo bash -e a.sh": ["a.sh"],
    ". ./a.sh && node -r ./pre.js b.js data.csv": ["a.sh", "pre.js", "b.js"],
    "cd tools && python3 c.py ../data.csv": ["tools/c.py"],
    "python -m tools.c": ["tools/c.py"],
    "sh < a.sh": ["a.sh"],
    "cat a.sh | sh": ["a.sh"],
    "echo $(sh -c 'npx tsx b.js')": ["b.js"],
    "npm test; make": ["package.json", "Makefile"],
    "cat a.sh; node missing.js; sh /etc/profile": undefined,
  };
  for (const [command, runs] of Object.entries(expected)) {
    expect.soft((await shell(command)).runs, command).toEqual(runs);
  }
});
