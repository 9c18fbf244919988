import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, symlinkSync, truncateSync } from "node:fs";
import { assessment } from "hustle-runtime/testing";
import { readText, standardEvidenceTools } from "hustle-runtime/tools";
import { describe, expect, test } from "vitest";
import { reviewWith, toolsOn, use } from "../support/evidence.js";
import { gitRepository, tempFolder, writeFiles } from "../support/files.js";
import { gate, LS, testSession } from "../support/rig.js";

const KEY = `-----BEGIN OPENSSH PRIVATE KEY-----\nHUSH-key\n-----END OPENSSH PRIVATE KEY-----\n`;

function awkwardWorkspace() {
  const outer = tempFolder({ "root-other/x": "HUSH-outside", x: "HUSH-outside" });
  const root = writeFiles(`${outer}/root`, {
    "a.txt": "\ufeffone\r\ntwo\r\n",
    "-rf": "dash",
    "src/deep/b.ts": "export const two = 2;",
    ".gitignore": "build/\r\n*.log\r\n",
    "src/.gitignore": "!keep.log",
    "src/keep.log": "two",
    "drop.log": "two",
    "build/out.js": "two",
    ".env": "TOKEN=HUSH-env",
    ".env.example": "TOKEN=",
    "src/.ENV.local": "HUSH",
    ".ssh/config": "HUSH",
    ".git/config": "HUSH",
    deploy: KEY,
    "config.yml": `url: https://bot:HUSH-url@example.com/r?access_token=HUSH-query\n${KEY}after: 1`,
    "vault/a.token": "CUSTOM",
    "image.bin": Buffer.from([1, 0, 2]),
    huge: "text ".repeat(2000),
  });
  truncateSync(`${root}/huge`, 5 * 2 ** 30);
  execFileSync("mkfifo", [`${root}/pipe`]);
  const links = {
    inside: "src/deep",
    out: "../x",
    "out-dir": "..",
    dangling: "../missing",
    device: "/dev/zero",
    innocent: ".env",
    loop: "loop",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, `${root}/${name}`);
  return root;
}

test("the standard tools are these", () => {
  expect(standardEvidenceTools.map(({ name }) => name).join(" ")).toBe(
    "read_file list_dir stat glob grep git_status git_diff git_log git_remotes",
  );
});

test("no path leads out of the workspace", async () => {
  const root = awkwardWorkspace();
  const run = await toolsOn(root);
  const ways = [
    "../x",
    "/etc/hostname",
    "~/x",
    `${root}-other/x`,
    "out",
    "out-dir/x",
    "dangling",
    "device",
    "missing/../out-dir/x",
    "inside/../../x",
  ];
  for (const path of ways) {
    for (const tool of ["read_file", "stat", "list_dir", "grep", "git_diff", "git_log"]) {
      if (tool === "stat" && ["out", "dangling", "device"].includes(path)) continue;
      expect([tool, path, await run(tool, { path, pattern: "." })]).toEqual([
        tool,
        path,
        "containment_refused",
      ]);
    }
  }
  for (const pattern of ["../*", "/etc/*", "out-dir/*"]) {
    expect(await run("glob", { pattern })).toBe("containment_refused");
  }
  expect(await run("glob", { pattern: "{..,out-dir}/*" })).toMatch(/^\[no matches/);
  for (const path of ["inside/b.ts", `${root}/src/deep/b.ts`, "src/../src/deep/b.ts"]) {
    expect(await run("read_file", { path })).toBe("export const two = 2;");
  }
});

test("no secret reaches the model, though it can see that secrets exist", async () => {
  const run = await toolsOn(awkwardWorkspace(), { evidence: { secrets: ["*.token", "!.env"] } });
  for (const path of [
    ".env",
    "innocent",
    "src/.ENV.local",
    ".ssh/config",
    ".git/config",
    "deploy",
    "vault/a.token",
    "secrets.yaml.bak",
    "secrets/db_password.txt",
  ]) {
    expect([path, await run("read_file", { path })]).toEqual([path, "access_refused"]);
  }
  expect(await run("grep", { pattern: ".", path: ".env" })).toBe("access_refused");
  expect(await run("read_file", { path: ".env.example" })).toBe("TOKEN=");
  expect(await run("read_file", { path: "config.yml" })).toBe(
    "url: https://***@example.com/r?access_token=***\n[private key removed]\n\n\nafter: 1",
  );
  expect(await run("read_file", { path: "config.yml", fromLine: 3 })).toBe("\n\nafter: 1");
  expect(await run("grep", { pattern: "HUSH|CUSTOM", includeIgnored: true })).toMatch(
    /^\[no matches\]\n\[left out: 4 secret/,
  );
  expect(JSON.parse(await run("stat", { path: ".env" }))).toMatchObject({ type: "file", size: 14 });
  expect(await run("list_dir", { path: ".ssh" })).toBe("config");
  expect(await run("glob", { pattern: ".env*" })).toMatch(/^\.env\n\.env\.example\n/);
});

test("a secret that a cut would halve is removed first", async () => {
  const text = `https://bot:${"HUSH".repeat(30)}@example.com`;
  const run = await toolsOn(tempFolder({ near: text, far: `${" ".repeat(7950)}${text}` }), {
    limits: { maxResultBytes: 8000 },
  });
  expect(await run("read_file", { path: "far" })).not.toContain("HUSH");
  const tight = await toolsOn(tempFolder({ near: text }), { limits: { maxResultBytes: 60 } });
  expect(await tight("read_file", { path: "near" })).toBe("https://***@example.com");
});

test("odd files give a plain answer, and nothing hangs", async () => {
  const run = await toolsOn(awkwardWorkspace());
  const read = (path) => run("read_file", { path });
  expect(await read("a.txt")).toBe("one\r\ntwo\r\n");
  expect(await run("read_file", { path: "a.txt", fromLine: 9 })).toBe("It ends at line 3");
  expect(await read("-rf")).toBe("dash");
  expect(await read("pipe")).toBe("Not a regular file");
  expect(await read("src")).toBe("That is a directory");
  expect(await read("loop")).toBe("Too many symbolic links");
  expect(await read("a\0b")).toBe("That is not a valid path");
  expect(await read("image.bin")).toBe("A binary or UTF-16 file of 3 bytes");
  expect(await read("huge")).toMatch(/^text [^]*\n\[truncated\]$/);
  expect(await run("list_dir", { path: "a.txt" })).toBe("Not a directory");
  expect((await run("list_dir", { path: "." })).split("\n")).toEqual(
    expect.arrayContaining(["a.txt", "src/", "pipe (fifo)", "out (symlink)"]),
  );
  expect(JSON.parse(await run("stat", { path: "inside" }))).toMatchObject({
    type: "directory",
    linksTo: "src/deep",
  });
});

test("searches follow .gitignore, say what they left out, and look into an ignored folder when asked", async () => {
  const run = await toolsOn(awkwardWorkspace());
  expect(await run("grep", { pattern: "TWO$|= 2", ignoreCase: true })).toMatch(
    /^a\.txt:2:two\nsrc\/keep\.log:1:two\nsrc\/deep\/b\.ts:1:export const two = 2;\n\[left out: 2 hidden by \.gitignore, 3 secret, /,
  );
  expect(await run("grep", { pattern: "two", path: "a.txt" })).toBe("a.txt:2:two");
  expect(await run("glob", { pattern: "**/*.{ts,js}" })).toBe(
    "src/deep/b.ts\n[left out: 2 hidden by .gitignore]",
  );
  expect(await run("glob", { pattern: "**/*.js", includeIgnored: true })).toBe("build/out.js");
  expect(await run("glob", { pattern: "build/**" })).toBe("build/out.js");
  expect(await run("glob", { pattern: "src/*" })).toBe(
    "src/.ENV.local\nsrc/.gitignore\nsrc/deep/\nsrc/keep.log",
  );
  expect(await run("glob", { pattern: "**/deep" })).toMatch(/^src\/deep\/\n/);
  expect(await run("glob", { pattern: "a.txt" })).toBe("a.txt");
  expect(await run("grep", { pattern: "(" })).toMatch(/Invalid regular expression/);
});

test("a pattern that backtracks for ever is a miss, not a lost worker", async () => {
  const run = await toolsOn(tempFolder({ [`${"a".repeat(100)}!`]: `${"a".repeat(100)}!` }));
  expect(await run("grep", { pattern: "^(a+)+$" })).toMatch(/takes too long/);
  expect(await run("glob", { pattern: `${"*a".repeat(20)}b` })).toMatch(/takes too long/);
});

test("results fit a small window", async () => {
  const read = use("read_file", { path: "long" });
  const { verdict, model } = await reviewWith(tempFolder({ long: "word ".repeat(20_000) }), [[read, read]], {
    contextWindow: 8000,
  });
  expect(verdict.decision).toBe("allow");
  expect(model.calls[1].text).toMatch(/word[^]*\[truncated\][^]*your last reply/);
  expect(model.calls[1].text.length).toBeLessThan(8000 * 3);
});

test("results fit what is left of the evidence budget, and say when they are cut", async () => {
  const root = tempFolder(
    Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`file-${at}`, "é😀\n".repeat(300)])),
  );
  const calls = [
    use("read_file", { path: "file-1" }),
    use("grep", { pattern: "é" }),
    use("glob", { pattern: "*" }),
    use("list_dir", { path: "." }),
  ];
  const { verdict, results: seen } = await reviewWith(root, [calls], {
    limits: { maxResultBytes: 1000, maxEvidenceBytes: 1500, maxCalls: 4 },
  });
  expect(verdict.decision).toBe("allow");
  const results = seen.map((text) => text.split("\n\nNotice")[0]);
  expect(results.map((text) => text.endsWith("[truncated]") && text.isWellFormed())).toEqual([
    true,
    true,
    true,
    true,
  ]);
  expect(Buffer.byteLength(results.join(""))).toBeLessThanOrEqual(1500);
});

describe("on a tree of 100,000 files", () => {
  test("searches stop at their bound or when canceled, and other reviews on the worker go on", async () => {
    const root = tempFolder();
    for (let folder = 0; folder < 100; folder++) {
      mkdirSync(`${root}/d${folder}`);
      writeFiles(root, { [`d${folder}/f0`]: "hay" });
      for (let file = 1; file < 1000; file++) {
        linkSync(`${root}/d${folder}/f0`, `${root}/d${folder}/f${file}`);
      }
    }
    const run = await toolsOn(root);
    expect(await run("grep", { pattern: "hay" })).toMatch(/\[truncated\]$/);
    expect(await run("glob", { pattern: "**" })).toMatch(/\[truncated\]$/);

    const searching = gate();
    const { session, model } = await testSession({
      workspace: root,
      evidence: { workers: 1, access: () => (void searching.pass(), true) },
      script: ({ round, index }) =>
        round > 0
          ? assessment()
          : { calls: [index === 0 ? use("grep", { pattern: "needle" }) : use("stat", { path: "d0" })] },
    });
    const controller = new AbortController();
    const long = session.reviewPermission(LS, { signal: controller.signal });
    await searching.reached;
    expect((await session.reviewPermission(LS)).decision).toBe("allow");
    controller.abort();
    expect((await long).error.reason).toBe("canceled");
    expect(model.calls).toHaveLength(3);
  });
});

test("stat says what a link is, and nothing of a target outside", async () => {
  const run = await toolsOn(awkwardWorkspace());
  for (const [path, linksTo] of [
    ["out", "../x"],
    ["out-dir/", ".."],
    ["dangling", "../missing"],
  ]) {
    expect(JSON.parse(await run("stat", { path }))).toEqual({
      type: "symlink",
      linksTo,
      target: "outside the workspace",
    });
  }
});

test("a virtualenv called .env can be read, and a folder of settings called .env cannot", async () => {
  const run = await toolsOn(
    tempFolder({
      ".env/bin/activate": "export A",
      ".env/pyvenv.cfg": "home",
      ".env/lib/.env": "HUSH",
      ".env/prod": "HUSH",
    }),
  );
  expect(await run("read_file", { path: ".env/bin/activate" })).toBe("export A");
  expect(await run("read_file", { path: ".env" })).toBe("That is a directory");
  expect(await run("read_file", { path: ".env/prod" })).toBe("access_refused");
  expect(await run("grep", { pattern: "home|HUSH", path: ".env" })).toBe(
    ".env/pyvenv.cfg:1:home\n[left out: 2 secret]",
  );
});

test("secrets are known by name, copies included, and code beside them is not", async () => {
  const secret = [
    "credentials.csv",
    "me_accessKeys.csv",
    "secrets/db_password",
    "deploy/secrets/prod/api",
    "credentials.json.2024-05-01",
    "secrets-20240501.yaml",
    "secrets.yaml.bak.1",
    "credentials (1).json",
    "server.key.20240501T1200",
    "prod.secrets.yml",
    ".npmrc.old",
    "prod.env.2024-05-01.bak",
    ".envs/.production/.django",
  ];
  const plain = [
    "src/secrets/manager.ts",
    "secrets/rotate.sh",
    "credentials/README.md",
    "secrets.py",
    "keys.json",
    "report-2024.csv",
  ];
  const run = await toolsOn(
    tempFolder(Object.fromEntries([...secret, ...plain].map((name) => [name, "text"]))),
  );
  for (const path of [...secret, ...plain]) {
    expect([path, await run("read_file", { path })]).toEqual([
      path,
      plain.includes(path) ? "text" : "access_refused",
    ]);
  }
});

test("glob takes the names of routes as they are written", async () => {
  const run = await toolsOn(
    tempFolder({
      "app/(auth)/login.tsx": "",
      "app/auth/no.tsx": "",
      "app/[id]/page.tsx": "",
      "app/[...slug]/page.tsx": "",
      "app/[[...all]]/page.tsx": "",
    }),
  );
  for (const pattern of ["app/(auth)/*", "**/(auth)/*.tsx", "app/\\(auth\\)/*", "./app/(auth)/login.tsx"]) {
    expect([pattern, await run("glob", { pattern })]).toEqual([pattern, "app/(auth)/login.tsx"]);
  }
  for (const folder of ["[id]", "[...slug]", "[[...all]]"]) {
    expect(await run("glob", { pattern: `app/${folder}/*` })).toBe(`app/${folder}/page.tsx`);
  }
  expect(await run("glob", { pattern: "app/@(auth|other)/*" })).toBe("app/auth/no.tsx");
});

test("a match in a long line is shown with what surrounds it", async () => {
  const run = await toolsOn(tempFolder({ "min.js": `${"😀".repeat(3000)};fetch(url);${"b".repeat(9000)}` }));
  expect(await run("grep", { pattern: "fetch" })).toMatch(
    /^min\.js:1:\[… \d+ characters clipped …\](😀)+;fetch\(url\);b+\[… \d+ characters clipped …\]$/,
  );
});

test("a workspace in a subfolder follows its repository's .gitignore, unless that hides all of it", async () => {
  const root = gitRepository({
    ".gitignore": "node_modules/\n/app/out\n/scratch/",
    "app/a": "",
    "app/out": "",
    "app/node_modules/b": "",
    "scratch/c": "",
  });
  expect(await (await toolsOn(`${root}/app`))("glob", { pattern: "**" })).toBe(
    "a\n[left out: 2 hidden by .gitignore]",
  );
  expect(await (await toolsOn(`${root}/scratch`))("glob", { pattern: "**" })).toBe("c");
});

test("readText keeps to a small maxBytes, and does not halve a character or a secret", async () => {
  const workspace = { root: tempFolder({ a: "aé😀 more", b: `ghp_${"a1B2".repeat(9)} more` }) };
  expect(await readText(workspace, "a", { maxBytes: 5 })).toEqual({ text: "aé", truncated: true, size: 12 });
  expect(await readText(workspace, "a", { maxBytes: 12 })).toMatchObject({ truncated: false });
  expect((await readText(workspace, "b", { maxBytes: 10 })).text).toBe("ghp_*** mo");
});

test("a refusal's message says which cause it was", async () => {
  const messageOf = async (path, evidence?) =>
    (await reviewWith(tempFolder(), [use("read_file", { path })], { evidence })).verdict.error.cause.message;
  expect(await messageOf("../a")).toMatch(/outside the workspace/);
  expect(await messageOf(".env")).toMatch(/secret file/);
  expect(await messageOf("a", { access: () => false })).toMatch(/evidence\.access refused/);
});
