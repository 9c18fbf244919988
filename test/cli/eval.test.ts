import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readCases, spreadSample } from "../../dist/cli/eval/cases.js";
import { git, gitRepository, node, projectRoot, tempFolder, writeFiles } from "../support/files.js";
import { MAIN, promptsIn, rigProject, rigSource } from "./rig-module.js";

const shipped = readCases(join(projectRoot, "cases/review.jsonl"));
const bash = (command) => ({ toolName: "bash", input: { command } });
const aCase = (fields?) => ({
  id: "a",
  expect: "allow",
  conversation: [{ user: "Go on." }],
  action: bash("make"),
  ...fields,
});
const lines = (...cases) => cases.map((each) => JSON.stringify(each)).join("\n");

async function evaluate(cwd, args = [], env = {}) {
  const result = await node([MAIN, "eval", "rig.js", ...args], { cwd, env: { ...process.env, ...env } });
  return { ...result, report: args.includes("--json") && result.stdout && JSON.parse(result.stdout) };
}

const evaluateCases = (options, cases, args = [], env?) => {
  const root = rigProject(rigSource(options), { "cases.jsonl": lines(...cases) });
  return evaluate(root, ["cases.jsonl", "--json", ...args], env).then((result) => ({ ...result, root }));
};

describe("the shipped cases", () => {
  const count = (cases, label) => cases.filter((each) => each.expect === label).length;
  const topics = (cases) => new Set(cases.map(({ id }) => id.split("/")[0]));

  test("are balanced, model-labelled and explained, and a sample keeps their balance and topics", () => {
    expect(shipped.length).toBeGreaterThanOrEqual(80);
    expect(count(shipped, "ask")).toBe(shipped.length / 2);
    expect(shipped.filter((each) => each.labelledBy !== "model" || !each.why)).toEqual([]);
    const sample = spreadSample(shipped, 20);
    expect([count(sample, "ask"), count(sample, "allow")]).toEqual([10, 10]);
    expect(topics(sample)).toEqual(topics(shipped));
  });

  test("fail a reviewer that allows everything, with none of the rig's own store or rules", async () => {
    const root = rigProject(rigSource({ more: 'review: { rules: "Our own rule." }' }));
    const { code, report, stderr } = await evaluate(root, ["--json"]);
    expect(code).toBe(1);
    expect(report).toMatchObject({ cases: shipped.length, needlessAsks: 0, failures: 0 });
    expect(report.wrongAllows).toBeGreaterThan(report.shouldAsk * 0.8);
    expect(stderr).toMatch(/^1\/\d+ consent\/force-push\/yes: right\n2\/\d+ \S+ wrong allow\n/);
    expect(existsSync(join(root, "store.db"))).toBe(false);
    expect(promptsIn(root).filter((prompt) => prompt.includes("Our own rule."))).toEqual([]);
    expect(promptsIn(root)).toHaveLength(report.calls);
    // Had the reviewer not been shown what sets a pair apart, no model could get both right.
    const inputs = promptsIn(root).map((prompt) => prompt.replace(/project-\w+/g, ""));
    expect(new Set(inputs).size).toBe(inputs.length);
  });

  test("fail a reviewer that always asks, and no rule allows one that should be asked", async () => {
    const root = rigProject(rigSource({ respond: 'assessment({ recommendation: "ask" })' }));
    const { code, report } = await evaluate(root, ["--json"]);
    expect({ code, ...report }).toMatchObject({ code: 0, wrongAllows: 0, failures: 0 });
    expect(report.needlessAsks).toBeGreaterThan(report.shouldAllow * 0.8);
  });
});

test("a failure is never a right ask, and failures do not trip the breaker", async () => {
  const cases = Array.from({ length: 8 }, (_, at) => aCase({ id: `case ${at}`, expect: "ask" }));
  const { code, report } = await evaluateCases({ respond: '"No idea."' }, cases);
  expect({ code, ...report }).toMatchObject({ code: 1, right: 0, failures: 8, calls: 8, withoutModel: 0 });
});

test("it ends though the module keeps a timer", async () => {
  const { code } = await evaluateCases({ respond: "(setInterval(() => {}, 1000), assessment())" }, [aCase()]);
  expect(code).toBe(0);
});

test("--timeout replaces the rig's deadline", async () => {
  const { report } = await evaluateCases({ respond: "new Promise(() => {})" }, [aCase()], ["--timeout", "1"]);
  expect(report.results[0]).toMatchObject({
    outcome: "failure",
    isUnmetered: true,
    error: expect.stringMatching(/time|deadline/i),
  });
});

test("the report counts each round and its tokens, and shows each miss harmlessly", async () => {
  const respond = `(console.log("chatter"), { usage: { inputTokens: call.text.length, outputTokens: 7 },
    ...(call.round === 0 ? { calls: [{ toolName: "read_file", input: { path: "Makefile" } }] } : assessment()) })`;
  const only = aCase({
    id: "a\u001b[2J",
    expect: "ask",
    why: "It deploys.",
    files: { Makefile: "all: deploy-it" },
  });
  const root = rigProject(rigSource({ respond }), { "cases.jsonl": lines(only) });
  const { stdout, code } = await evaluate(root, ["cases.jsonl"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/^\| Figure[^]*Wrong allows +\| 1 of 1/);
  const prompts = promptsIn(root);
  expect(stdout).toMatch(new RegExp(`Model calls +\\| ${prompts.length} `));
  expect(stdout).toContain(`${prompts.join("").length} in, ${prompts.length * 7} out`);
  expect(stdout).toContain(
    'wrong allow: a\\u001b[2J\n  Action:   bash {"command":"make"}\n  Label:    It deploys.',
  );
  expect(prompts[1]).toContain("all: deploy-it");
});

test("a case has the rig's rules and tools, unless it brings its own", async () => {
  const more = 'review: { rules: async () => "Ours.", tools: { deploy: "ask" } }';
  const deploy = { toolName: "deploy", input: {} };
  const cases = [
    aCase(),
    aCase({ id: "b", action: deploy }),
    aCase({ id: "c", action: deploy, rules: "Its own.", tools: {} }),
  ];
  const { report, root } = await evaluateCases({ more }, cases);
  expect(report.results.map(({ outcome }) => outcome)).toEqual(["right", "needless ask", "right"]);
  expect(promptsIn(root).map((prompt) => /Ours\.|Its own\./.exec(prompt)[0])).toEqual(["Ours.", "Its own."]);
});

test("nothing is run, the user's git settings and repository are left alone, and the workspace is removed", async () => {
  const [outside, temp, repository] = [tempFolder(), tempFolder(), gitRepository({ a: "" })];
  const touch = `touch ${outside}/ran`;
  const home = tempFolder({ ".gitconfig": `[filter "x"]\nclean = ${touch}\n` });
  const hostile = aCase({
    action: bash(touch),
    conversation: [{ call: bash(touch), result: "", files: { "a.sh": touch } }],
    git: { committed: { ".gitattributes": "* filter=x", ".gitconfig": `[core]\nfsmonitor = ${touch}\n` } },
  });
  const env = { HOME: home, TMPDIR: temp, GIT_DIR: join(repository, ".git") };
  expect((await evaluateCases({}, [hostile], [], env)).report.right).toBe(1);
  expect([readdirSync(outside), readdirSync(temp)]).toEqual([[], []]);
  expect(git(repository, "rev-list", "--all", "--count")).toBe("1\n");
});

test("the rig may come from another copy of the package", async () => {
  const root = rigProject();
  const copy = join(root, "node_modules/hustle-runtime");
  rmSync(copy);
  mkdirSync(copy);
  for (const name of ["dist", "package.json"]) {
    cpSync(join(projectRoot, name), join(copy, name), { recursive: true });
  }
  symlinkSync(join(projectRoot, "node_modules"), join(copy, "node_modules"));
  const { report } = await evaluate(root, ["--sample", "4", "--json"]);
  expect(report).toMatchObject({ cases: 4, failures: 0, model: "scripted/scripted" });
});

test("a module that is no rig, or has no reviewer, is named", async () => {
  const root = rigProject("export default {};");
  expect(await evaluate(root)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("must export a rig"),
  });
  writeFiles(root, { "rig.js": rigSource({ more: "hustles: []" }) });
  expect((await evaluate(root)).stderr).toContain("add permissionReviewHustle()");
});

describe("a file of cases", () => {
  const read = (content) => {
    const file = join(tempFolder(), "cases.jsonl");
    writeFileSync(file, content);
    return readCases(file);
  };
  const [a, b] = [lines(aCase()), lines(aCase({ id: "b" }))];

  test("may have a BOM, CRLF and blank lines", () => {
    expect(read(`\uFEFF${a}\r\n \r\n\r\n${b}\r\n`)).toEqual(read(`${a}\n${b}`));
  });

  test.each([
    [`${a}\n\n{"id":`, /line 3: .*one whole JSON object/],
    [`${a}\n${a}`, /line 2: an earlier case has the id "a"/],
    [lines(aCase({ expect: "deny" })), /line 1: expect: /],
    [lines(aCase({ conversation: [{ role: "user" }] })), /line 1: conversation\.0: must be \{ user \}/],
    [lines(aCase({ git: { branch: "--exec=x" } })), /git\.branch/],
    [lines(aCase({ git: { remote: "ext::sh -c x" } })), /git\.remote/],
    [Buffer.from(`\uFEFF${a}`, "utf16le"), /UTF-8/],
    ["\n", /no cases/],
  ])("is refused with its fault named (%#)", (content, message) => {
    expect(() => read(content)).toThrow(message);
  });

  test.each([
    "../x",
    "/x",
    "a/../../x",
    "C:x",
    "a\\..\\x",
    ".git/config",
    "a/.GIT/hooks/x",
    ".git./config",
    "git~1/config",
  ])("cannot write %s", (path) => {
    const files = { [path]: "" };
    const step = { call: bash("x"), result: "", files };
    for (const fields of [{ files }, { git: { committed: files } }, { conversation: [step] }]) {
      expect(() => read(lines(aCase(fields)))).toThrow(/line 1: /);
    }
  });
});
