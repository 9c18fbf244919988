import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { EvidenceError, permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { defineEvidenceTool } from "hustle-runtime/tools";
import { describe, expect, test, vi } from "vitest";
import { resultsSeenBy, reviewWith, rounds, use } from "../support/evidence.js";
import { node, projectRoot, tempFolder } from "../support/files.js";
import { gate, LS, testRig, testSession } from "../support/rig.js";
import * as custom from "../support/tools.js";
import { shout } from "../support/typed-tool.js";

const tools = Object.values(custom).filter((tool) => !Array.isArray(tool));
const say = (text) => use("echo", { text });
const small = { maxRounds: 3, maxCalls: 3, maxCallsPerRound: 2, maxResultBytes: 100, maxEvidenceBytes: 150 };

describe("a bound or a refusal ends the run, with nothing but a reason", () => {
  test.each([
    ["rounds_exceeded", [say("a"), say("b"), say("PRIVATE-DETAIL")]],
    [
      "calls_exceeded",
      [
        [say("a"), say("b")],
        [say("c"), say("PRIVATE-DETAIL")],
      ],
    ],
    ["calls_per_round_exceeded", [[say("a"), say("b"), say("PRIVATE-DETAIL")]]],
    ["result_too_large", [say(`PRIVATE-DETAIL${"é".repeat(44)}`)]],
    ["evidence_too_large", [say("x".repeat(100)), say("PRIVATE-DETAIL".repeat(4))]],
    ["unknown_tool", [use("PRIVATE-DETAIL")]],
    ["unprepared", [use("bad_prepare")]],
    ["forbidden_capability", [use("network")]],
    ["containment_refused", [use("line_count", { path: "../PRIVATE-DETAIL" })]],
    ["containment_refused", [use("undeclared_read", { path: "../PRIVATE-DETAIL" })]],
    ["access_refused", [use("undeclared_read", { path: ".env.PRIVATE-DETAIL" })]],
    ["execution", [use("thrower")]],
  ])("%s (%#)", async (reason, calls) => {
    const { verdict, audit } = await reviewWith(tempFolder(), calls, { tools, limits: small });
    expect(verdict).toMatchObject({
      decision: "ask",
      reason: "unavailable",
      error: { stage: "inference", reason: "evidence" },
    });
    expect(verdict.error.cause).toBeInstanceOf(EvidenceError);
    expect(verdict.error.cause.reason).toBe(reason);
    expect(verdict.error.stack + verdict.error.cause.stack + JSON.stringify(await audit())).not.toContain(
      "PRIVATE-DETAIL",
    );
  });
});

test("a loop may use each bound to the full, and is told its budget and its last round", async () => {
  const calls = [[say("a".repeat(100)), say("b".repeat(25))], say("c".repeat(25))];
  const { verdict, model, results, audit } = await reviewWith(tempFolder(), calls, { tools, limits: small });
  expect(verdict.decision).toBe("allow");
  expect(results.map((text) => text.split("\n\nNotice")[0].length)).toEqual([100, 25, 25]);
  expect(model.calls[0].text).toMatch(/budget is 3 replies.*3 other tool calls, at most 2.*150 bytes/);
  expect(model.calls.map(({ text }) => text.includes("your last reply"))).toEqual([false, false, true]);
  expect(JSON.stringify(await audit())).not.toMatch(/bbbbbbbb|echo/);
});

test("the conversation only grows, and the tool list stays the same", async () => {
  const { model } = await reviewWith(tempFolder(), [say("a"), say("b")], { tools: [custom.echo] });
  const [first, second, third] = model.calls;
  expect(second.prompt.slice(0, 2)).toEqual(first.prompt);
  expect(third.prompt.slice(0, 4)).toEqual(second.prompt);
  for (const call of model.calls) {
    expect(call).toMatchObject({
      tools: [{ name: "echo" }, { name: "answer" }],
      toolChoice: { type: "auto" },
    });
    expect(call.responseFormat).toBeUndefined();
  }
});

test("an ordinary miss is a result that the model can correct", async () => {
  const calls = [
    [use("line_count", { path: "missing" }), use("line_count", { path: 7 })],
    use("line_count", { path: "a" }),
  ];
  const { verdict, results } = await reviewWith(tempFolder({ a: "1\n2" }), calls, { tools });
  expect(results).toEqual([
    "No such file or directory",
    expect.stringMatching(/Invalid arguments[^]*path/),
    "2",
  ]);
  expect(verdict.decision).toBe("allow");
});

test("each invocation gets its own frozen bindings, with a canonical root and nothing else", async () => {
  const { rig, model } = testRig({
    script: rounds(use("bindings")),
    hustles: [permissionReviewHustle({ evidence: { tools } })],
  });
  for (const root of [tempFolder(), tempFolder()]) {
    const link = `${tempFolder()}/link`;
    symlinkSync(root, link);
    const session = await rig.openSession({ workspace: link });
    await session.reviewPermission(LS);
    const bindings = { sessionId: session.id, loopId: session.loop().id, readWorkspace: { root } };
    expect(JSON.parse(resultsSeenBy(model)[0])).toStrictEqual({ bindings, frozen: true });
  }
});

test("with no workspace the model can only answer", async () => {
  const { model, refusal } = await reviewWith(undefined, [use("read_file", { path: "a" })]);
  expect(model.calls[0].tools.map(({ name }) => name)).toEqual(["answer"]);
  expect(refusal).toBe("unknown_tool");
});

test("a kind of need can be allowed", async () => {
  const { results } = await reviewWith(tempFolder(), [use("network")], {
    tools,
    evidence: { allowedKinds: ["net.read"] },
  });
  expect(results).toEqual(["fetched"]);
});

describe("the access callback", () => {
  test("runs on the host, and sees real paths", async () => {
    const root = tempFolder({ a: "" });
    const access = vi.fn(async () => true);
    const { verdict, session, loop } = await reviewWith(root, [use("read_file", { path: "./a" })], {
      evidence: { access },
    });
    expect(verdict.decision).toBe("allow");
    expect(access.mock.calls).toEqual([
      [
        {
          sessionId: session.id,
          loopId: loop.id,
          toolName: "read_file",
          needs: [{ kind: "fs.read", path: `${root}/a` }],
        },
      ],
    ]);
  });

  test.each([
    () => false,
    () => "yes",
    () => undefined,
    async () => 1,
    () => Promise.reject(new Error("no")),
  ])("grants only by true (%#)", async (access) => {
    expect((await reviewWith(tempFolder(), [say("a")], { tools, evidence: { access } })).refusal).toBe(
      "access_refused",
    );
  });
});

test.each([
  ["canceled", "canceled", (controller) => controller.abort()],
  ["timeout", "deadline", () => vi.advanceTimersByTime(90_000)],
])("a run that ends as %s while in a tool has the cause %s", async (reason, cause, interrupt) => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const inTool = gate();
  const access = () => (void inTool.pass(), true);
  const hustles = [permissionReviewHustle({ evidence: { tools } })];
  const { session } = await testSession({
    workspace: tempFolder(),
    script: rounds(use("cooperative")),
    hustles,
    evidence: { access },
  });
  const controller = new AbortController();
  const verdict = session.reviewPermission(LS, { signal: controller.signal });
  await inTool.reached;
  interrupt(controller);
  expect((await verdict).error).toMatchObject({ reason, cause: { name: "EvidenceError", reason: cause } });
});

test("a worker cannot write files", async () => {
  const root = tempFolder();
  expect((await reviewWith(root, [use("writer")], { tools })).refusal).toBe("execution");
  expect(existsSync(`${root}/written`)).toBe(false);
});

describe("a tool module", () => {
  const source = (result) => `
    import { defineEvidenceTool } from "${projectRoot}dist/tools.js";
    import { z } from "${projectRoot}node_modules/zod/index.js";
    export const t = defineEvidenceTool({ module: import.meta.url, name: "t", description: "d", input: z.object({}), prepare: () => [], run: () => ${result} });`;

  test("that is missing, or does not export the tool, leaves it unprepared, and the error says why", async () => {
    for (const [module, why] of [
      [`${tempFolder()}/missing.js`, /"t": Cannot find module/],
      [custom.echo.module, /"t" does not export it/],
    ]) {
      const tool = defineEvidenceTool({
        module,
        name: "t",
        description: "d",
        input: custom.thread.input,
        prepare: () => [],
        run: () => "",
      });
      const { verdict } = await reviewWith(tempFolder(), [use("t")], { tools: [tool] });
      expect(verdict.error.cause).toMatchObject({
        reason: "unprepared",
        message: expect.stringMatching(why),
      });
    }
  });

  test("that changed after the host loaded it leaves the tool unprepared", async () => {
    const folder = tempFolder({ "tool.mjs": source('"old"') });
    const { t } = await import(`${folder}/tool.mjs`);
    expect((await reviewWith(folder, [use("t")], { tools: [t] })).results).toEqual(["old"]);
    writeFileSync(`${folder}/tool.mjs`, source('"new"'));
    expect((await reviewWith(folder, [use("t")], { tools: [t] })).refusal).toBe("unprepared");
  });

  test("may be TypeScript under vitest", async () => {
    expect(
      (await reviewWith(tempFolder(), [use("shout", { text: "a" })], { tools: [shout] })).results,
    ).toEqual(["A"]);
  });

  const hosts = [
    ["tsx", ["--import", "tsx"]],
    ...(process.features.typescript ? [["Node's type stripping", []]] : []),
  ];
  test.each(hosts)("may be TypeScript under %s", async (_, flags) => {
    const folder = tempFolder({
      "tool.mts": source('"typed" as string'),
      "app.mts": `
        import { defineRig, memoryStore, permissionReviewHustle } from "${projectRoot}dist/index.js";
        import { assessment, scriptedModel } from "${projectRoot}dist/hosts/scripted-model.js";
        import { t } from "./tool.mts";
        const model = scriptedModel([{ calls: [{ toolName: "t" }] }, assessment()]);
        const hustles = [permissionReviewHustle({ evidence: { tools: [t] } })];
        const rig = defineRig({ loops: [{ name: "a", model, contextWindow: 9000 }], store: memoryStore(), hustles });
        await (await rig.openSession({ workspace: "." })).reviewPermission({ toolName: "ls", input: {} });
        console.log(model.calls.at(-1)!.text.split("\\n").at(-1));`,
    });
    expect(await node([...flags, `${folder}/app.mts`])).toEqual({ code: 0, stdout: "typed\n", stderr: "" });
  });
});

test("1,000 reviews wait on a slow model at once, on at most two workers, and finish together", async () => {
  const slowModel = gate(1000);
  const threads = new Set();
  const { rig } = testRig({
    hustles: [permissionReviewHustle({ evidence: { tools } })],
    evidence: { workers: 2 },
    async script({ round, prompt }) {
      if (round === 0) return { calls: [use("thread")] };
      threads.add(prompt.at(-1).content[0].output.value);
      await slowModel.pass();
      return assessment();
    },
  });
  const workspace = tempFolder();
  const sessions = await Promise.all(Array.from({ length: 250 }, () => rig.openSession({ workspace })));
  const verdicts = sessions.flatMap((session) => [1, 2, 3, 4].map(() => session.reviewPermission(LS)));
  await slowModel.reached;
  expect(threads.size).toBe(2);
  expect(threads).not.toContain("0");
  slowModel.open();
  expect((await Promise.all(verdicts)).filter(({ decision }) => decision === "allow")).toHaveLength(1000);
});

test("an override that is undefined keeps its default", () => {
  const { descriptor } = permissionReviewHustle();
  for (const overrides of [
    { evidence: undefined, retry: undefined, timeoutMs: undefined, limits: undefined },
    { evidence: { tools: undefined, limits: { maxCalls: undefined } }, limits: { inputBytes: undefined } },
  ]) {
    expect(permissionReviewHustle(overrides).descriptor).toEqual(descriptor);
  }
  expect(() => permissionReviewHustle({ evidence: null })).toThrow(/^evidence/);
});
