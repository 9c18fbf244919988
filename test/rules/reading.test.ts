import { execFileSync } from "node:child_process";
import { chmodSync, linkSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { tempFolder } from "../support/files.js";
import { lines, rulesFor } from "./support.js";

afterEach(() => void vi.unstubAllEnvs());

function workspace() {
  const outside = tempFolder({ "notes.txt": "outside" });
  const root = tempFolder({
    "a.txt": "a",
    "b.txt": "b",
    ".env": "KEY=1",
    deploy: "-----BEGIN OPENSSH PRIVATE KEY-----\nabc",
    "src/a.ts": "a",
    "src/deep/b.ts": "b",
    "certs/site.key": "key",
    "certs/README": "",
    "linked/a": "",
    "dashed/-o": "",
    "nested/.git/config": "",
  });
  symlinkSync(outside, join(root, "out"));
  symlinkSync(outside, join(root, "linked/out"));
  symlinkSync(".env", join(root, "settings"));
  symlinkSync("a.txt", join(root, "alias"));
  symlinkSync("src/deep", join(root, "shortcut"));
  linkSync(join(root, ".env"), join(root, "twin"));
  execFileSync("mkfifo", [join(root, "pipe")]);
  return root;
}

test("commands that only read the workspace are allowed", async () => {
  const root = workspace();
  const commands = lines`
    ls
    ls -la . src certs/*.key
    cat a.txt alias missing
    cat *.txt src/*/?.ts
    cat < a.txt | wc -l
    head -20 a.txt; tail -n +2 b.txt
    grep -rn "a\|b$" src --include="*.ts" 2>/dev/null | head -5
    grep -A 5 -e .env a.txt || echo "no match"
    grep "/etc/passwd" a.txt
    cd src && cat a.ts && cd deep && ls ..
    (cd src; ls) && { pwd; date +%F; }
    sed -n '1,20p;/^a/,/[bc]/p' a.txt
    sed 's/a/b/g' a.txt | awk -F: '{print $1, $NF}' | sort -u -k2 | uniq -c
    find . -name "*.ts" -not -path '*/deep/*' \( -type f -o -empty \) -print0
    find src -name *.none -exec grep -l a {} +
    diff -u a.txt b.txt >/dev/null 2>&1
    c"a"t 'a'.t\xt &>/dev/null
    echo --- '$(rm a.txt)' "; rm a.txt"
    stat .env
  `.concat(`cd ${root}/src && cat ${root}/a.txt`, "ls\nls src");
  expect(await rulesFor(root).allowed(commands)).toEqual(commands);
});

test.each(
  Object.entries({
    "a secret": lines`
      cat .env
      cat settings
      cat twin
      cat deploy
      cat < .env
      cat .e*
      cat certs/*
      cat ce?ts/[s]ite.*
      cat .{env,x}
      grep -r KEY
      grep -r KEY certs
      grep -r url nested
      grep KEY a.txt -e .env
      grep -e KEY .env
      grep -f .env a.txt
      diff certs src
      tail -5c .env
      cd certs; cat site.key
      cd src || true; cat .env
      false && cd src; cat settings
      cd src | cat settings
      (cd src) && cat settings
      find certs -exec cat {} +
      find src -exec cat .env \;
      wc --files0-from=a.txt
    `,
    "a place outside": lines`
      cat ../a
      cat /etc/hostname
      cat ~/a
      cat out/notes.txt
      cat o*/notes.txt
      ls out
      ls .*
      ls /*
      ls -RL
      grep -R a linked
      find -L .
      find . -follow
      find . -newer /etc
      find . -printf %Y
      cd
      cd -
      cd .. && ls
      cd out && ls
      cd shortcut && cd .. && ls
      cat shortcut/../../../a
      cat pipe
      cat < /dev/stdin
    `,
    "a write": lines`
      ls > c
      ls >> a.txt
      ls >& c
      ls <> c
      ls &> c
      ls &>/dev/null touch c
      ls > /dev/null/../../tmp/c
      sort -o c a.txt
      sort --out=c a.txt
      sort -ro c a.txt
      cd dashed && sort *
      uniq a.txt c
      uniq *.txt
      uniq a.txt -c
      sed -i s/a/b/ a.txt
      sed -n 'w c' a.txt
      sed 's/a/b/w c' a.txt
      sed 's/[/]/g;s/w c/' a.txt
      sed 'w c' -e p
      awk '{print > "c"}' a.txt
      find . -delete
      find . -fprint c
      find . -name -name -delete
      find src -exec uniq {} +
      date 010100002030
    `,
    "another program": lines`
      ./sed -n p a.txt
      /bin/cat a.txt
      constructor
      PATH=. cat a.txt
      env cat a.txt
      sed e a.txt
      sed s/a/b/e a.txt
      rg --pre sh a src
      sort --compress-program=sh a.txt
      find . -exec sh {} \;
      ls | xargs cat
      cat $(ls)
      cat "\`ls\`"
      cat <(ls)
      cat $FILE
      cat $'.env'
      cat a.txt &
      cat() { ls; }
      ls "unclosed
      ls )
    `.concat("", "ls\r", 'echo "$\\\n(touch c)"', "cat <<E\n$(ls)\nE"),
  }),
)("a command that may reach %s is not allowed", async (_, commands) => {
  expect(await rulesFor(workspace()).allowed(commands)).toEqual([]);
});

test("a name that is not UTF-8 is not taken for a missing file", async () => {
  const root = tempFolder({ ".env": "", "src/a": "" });
  symlinkSync("../.env", Buffer.concat([Buffer.from(`${root}/src/`), Buffer.from([0xff])]));
  expect(await rulesFor(root).allowed(["cat src/*", "grep -R a src", "cat src/a"])).toEqual(["cat src/a"]);
});

test.runIf(process.platform === "linux")(
  "a link whose real path is too long to resolve is not trusted",
  async () => {
    const root = tempFolder({ ".env": "" });
    const long = Array.from({ length: 12 }, () => "d".repeat(200)).join("/");
    const make = `mkdir -p ${long}; ln -s ${long} one; cd -P one; mkdir -p ${long}; ln -s ${long} two`;
    execFileSync("sh", ["-c", `${make}; ln -s ${root}/.env two/notes`], { cwd: root });
    const allowed = await rulesFor(root).allowed(["cat one/two/notes", "ls one"]);
    execFileSync("rm", ["-r", "d".repeat(200)], { cwd: root });
    expect(allowed).toEqual(["ls one"]);
  },
);

test("what lies below a link with a secret's name is secret", async () => {
  const root = tempFolder({ "conf/a": "" });
  symlinkSync("conf", join(root, ".aws"));
  expect(await rulesFor(root).allowed(["grep -r a .aws", "grep -r a conf"])).toEqual(["grep -r a conf"]);
});

test("no program is the known one if the loader looks in the workspace", async () => {
  const { allowed } = rulesFor(tempFolder());
  vi.stubEnv("LD_LIBRARY_PATH", "/opt/lib");
  expect(await allowed(["ls"])).toEqual(["ls"]);
  vi.stubEnv("LD_LIBRARY_PATH", "/opt/lib:");
  expect(await allowed(["ls"])).toEqual([]);
});

test("a program that the workspace supplies through PATH is not the known one", async () => {
  const root = tempFolder({ "bin/cat": "", "src/wc": "" });
  chmodSync(join(root, "bin/cat"), 0o755);
  vi.stubEnv("PATH", `${root}/bin::${process.env.PATH}`);
  const { allowed, shell } = rulesFor(root);
  expect(await allowed(["cat a", "wc a", "cd src && wc a"])).toEqual(["wc a"]);
  expect(await shell("cat a")).toEqual({ runs: ["bin/cat"] });
});

test.each(["BASH_ENV", "CDPATH", "BASH_FUNC_ls%%"])(
  "with %s set, the shell is not the known one",
  async (name) => {
    const { allowed } = rulesFor(workspace());
    expect(await allowed(["cd src && ls"])).toHaveLength(1);
    vi.stubEnv(name, "/");
    expect(await allowed(["cd src && ls"])).toEqual([]);
  },
);

test("a tool's other arguments count", async () => {
  const { shell, read } = rulesFor(workspace());
  const allow = "read_only_command";
  expect(await shell("ls", { timeout: 5, description: "List", env: null })).toEqual({ allow });
  expect(await shell("cat a.ts", { workdir: "src" })).toEqual({ allow });
  expect(await shell("cat site.key", { cwd: "certs" })).toEqual({});
  expect(await shell("ls", { cwd: "/" })).toEqual({});
  expect(await shell("ls", { env: { PATH: "." } })).toEqual({});
  expect(await shell("ls", { disableSandbox: true })).toEqual({});
  expect(await read("a.txt", { offset: 1, limit: 2 })).toEqual({ allow: "reads_file" });
  expect(await read("a.txt", { also: ".env" })).toEqual({});
  expect(await read("a.txt", { cwd: "/" })).toEqual({});
});

test("a reading tool is allowed one plain file", async () => {
  const root = workspace();
  writeFileSync(join(root, "@.env "), "");
  const { read } = rulesFor(root);
  for (const path of ["a.txt", "alias", join(root, "src/a.ts")]) {
    expect(await read(path)).toEqual({ allow: "reads_file" });
  }
  const others = [
    ".env",
    "settings",
    "twin",
    "deploy",
    "out/notes.txt",
    "src",
    "*.txt",
    "pipe",
    "@.env ",
    "",
  ];
  for (const path of [...others, "shortcut/../settings", "file:///etc/hostname", "a\0"]) {
    expect([path, await read(path)]).toEqual([path, {}]);
  }
});

test("the rig's secrets and access hold for every file that a glob or a recursion reaches", async () => {
  const root = workspace();
  const reaching = ["cat src/*/*", "grep -r b src", "find src -exec cat {} +", "cat shortcut/b.ts"];
  const listing = ["find src", "ls -R src", "ls src/deep", "ls src/*/*", "du ."];
  const others = ["cat src/a.ts", "ls src", "find certs"];
  const all = [...reaching, ...listing, ...others];
  expect(await rulesFor(root).allowed(all)).toEqual(all);
  expect(await rulesFor(root, { secrets: ["b.ts"] }).allowed(all)).toEqual([...listing, ...others]);
  const access = ({ needs, toolName }) =>
    toolName === "bash" && !needs.some(({ path }) => path.endsWith("b.ts"));
  expect(await rulesFor(root, { access }).allowed(all)).toEqual(others);
  const broken = rulesFor(root, { access: () => Promise.reject(new Error("Down")) });
  expect(await broken.read("a.txt")).toEqual({});
});

test("past a limit, nothing is proven", async () => {
  const files = Object.fromEntries(Array.from({ length: 5001 }, (_, index) => [`many/${index}`, ""]));
  const commands = ["cat many/*", "grep -r a many", `echo ${"a".repeat(10_000)}`, "ls;".repeat(101)];
  expect(await rulesFor(tempFolder(files)).allowed(commands)).toEqual([]);
});

test("without a workspace, nothing is allowed", async () => {
  const { shell, read, write } = rulesFor(undefined);
  expect([await shell("pwd"), await read("a"), await write("a")]).toEqual([{}, {}, {}]);
});
