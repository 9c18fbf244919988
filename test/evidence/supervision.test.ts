import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { build } from "esbuild";
import { permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { standardEvidenceTools } from "hustle-runtime/tools";
import { expect, test, vi } from "vitest";
import { use } from "../support/evidence.js";
import { gitRepository, node, projectRoot, run, tempFolder } from "../support/files.js";
import { gate, testRig } from "../support/rig.js";
import { misbehaving, slow } from "../support/tools.js";

const hustles = [
  permissionReviewHustle({ evidence: { tools: [...standardEvidenceTools, slow, ...misbehaving] } }),
];
const actionOf = (call) => JSON.parse(call.prompt[1].content[0].text).action;
// A recheck may have to wait for several workers to be found stuck, and for others to start.
const options = { hustles, hustleLimits: { finalizationTimeoutMs: 100_000 }, evidence: { workers: 1 } };
const read = { calls: [use("read_file", { path: "a" })] };

test.each(misbehaving.map(({ name }) => name))(
  "among 200 reviews, a tool that does %s costs one",
  async (badTool) => {
    const allInFlight = gate(200);
    const culpritHasFailed = gate();
    const workerHasEnded = once(process, "worker").then(
      ([worker]) => new Promise((resolve) => worker.once("exit", resolve)),
    );
    const controller = new AbortController();
    const { rig, model } = testRig({
      ...options,
      // The tool that never settles leaves its worker healthy, so it takes a cancel or a deadline to show it up.
      evidence: {
        workers: 1,
        access: ({ toolName }) => (toolName === "never_settle" && void abortOnceInside(), true),
      },
      async script(call) {
        const { input: number } = actionOf(call);
        if (call.round === 0) return read;
        if (call.round === 2) return assessment();
        await allInFlight.pass();
        // A third of the others wait on the model, a third are inside a tool, and a third are just behind the culprit.
        if (number % 3 === 1) await culpritHasFailed.pass();
        return {
          calls: [number === 99 ? use(badTool) : number % 3 === 0 ? use("slow") : use("stat", { path: "a" })],
        };
      },
    });
    const workspace = tempFolder({ a: "a" });
    const sessions = await Promise.all(Array.from({ length: 200 }, () => rig.openSession({ workspace })));
    const review = (number) =>
      sessions[number % 200].reviewPermission(
        { toolName: "t", input: number },
        number === 99 ? { signal: controller.signal } : {},
      );
    const verdicts = sessions.map((_, number) => review(number));
    const abortOnceInside = () => verdicts[0].then(() => controller.abort());
    await allInFlight.reached;
    const hostTimer = vi.fn();
    const ticking = setInterval(hostTimer, 1);
    allInFlight.open();

    const { error } = await verdicts[99];
    await workerHasEnded;
    culpritHasFailed.open();
    clearInterval(ticking);
    expect(error.cause.reason).toBe(badTool === "never_settle" ? "canceled" : "worker_lost");
    expect((await Promise.all(verdicts)).filter(({ decision }) => decision === "allow")).toHaveLength(199);
    expect(model.calls).toHaveLength(199 * 3 + 2);
    expect(hostTimer).toHaveBeenCalled();
    expect((await review(200)).decision).toBe("allow");
  },
);

test("a resumed loop's verdict does not rest on evidence that changed meanwhile", async () => {
  const waiting = gate();
  const workspace = tempFolder({ a: "safe" });
  const script = async (call) => {
    if (actionOf(call).input === "bad") return { calls: [use("exit")] };
    return call.round === 0 ? read : waiting.pass().then(() => assessment());
  };
  const session = await testRig({ ...options, script }).rig.openSession({ workspace });
  const verdict = session.reviewPermission({ toolName: "t", input: "good" });
  await waiting.reached;
  await session.reviewPermission({ toolName: "t", input: "bad" });
  writeFileSync(`${workspace}/a`, "evil");
  waiting.open();
  expect((await verdict).reason).toBe("stale");
});

test.each(["is canceled", "loses its worker"])("git does not outlive a run that %s", async (fate) => {
  const root = gitRepository({ a: "" });
  execFileSync("mkfifo", [`${root}/pipe`]);
  execFileSync("git", ["config", "include.path", `${root}/pipe`], { cwd: root });
  const script = (call) => ({ calls: [use(actionOf(call).input)] });
  const session = await testRig({ ...options, script }).rig.openSession({ workspace: root });
  const controller = new AbortController();
  const verdict = session.reviewPermission(
    { toolName: "t", input: "git_status" },
    { signal: controller.signal },
  );
  // This returns once git has opened the other end, where it now waits for its configuration.
  const pipe = await open(`${root}/pipe`, "w");
  const living = async () =>
    (await run("ps", ["-eo", "args"])).stdout.split("\n").filter((line) => line.includes(`/git -C ${root}`));
  expect(await living()).toHaveLength(1);
  if (fate === "loses its worker") await session.reviewPermission({ toolName: "t", input: "spin" });
  controller.abort();
  await verdict;
  // Left alone, git would wait for ever. Killed, it is listed until the system gives it a turn in which to die.
  await vi.waitFor(async () => expect(await living()).toEqual([]), 60_000);
  await pipe.close();
});

/** Reviews twice in a process of its own, whose NODE_OPTIONS preload `hook`. */
async function reviewsWithPreload(hook) {
  const folder = tempFolder({
    "hook.mjs": hook,
    "loader.mjs": "export const load = (url, context, next) => next(url);",
  });
  const program = `
    import { defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
    import { assessment, scriptedModel } from "hustle-runtime/testing";
    const list = { calls: [{ toolName: "list_dir", input: { path: "." } }] };
    const model = scriptedModel(({ round }) => (round === 0 ? list : assessment()));
    const loops = [{ name: "a", model, contextWindow: 9000 }];
    const rig = defineRig({ loops, store: memoryStore(), hustles: [permissionReviewHustle()] });
    const session = await rig.openSession({ workspace: "${folder}" });
    for (const input of [1, 2]) {
      const { decision, error } = await session.reviewPermission({ toolName: "t", input });
      console.log(error?.cause.message ?? decision);
    }`;
  const env = { ...process.env, NODE_OPTIONS: `--import ${folder}/hook.mjs` };
  return (await node(["--input-type=module", "--eval", program], { env })).stdout;
}

test("workers start under a loader hook in NODE_OPTIONS", async () => {
  const hook = 'import { register } from "node:module"; register("./loader.mjs", import.meta.url);';
  expect(await reviewsWithPreload(hook)).toBe("allow\nallow\n");
});

test.each([
  ['throw new Error("No threads here")', "No threads here"],
  ["process.exit(7)", "worker exited with code: 7"],
])("a worker that cannot start says why: %s", async (failure, cause) => {
  const hook = `import { isMainThread } from "node:worker_threads"; if (!isMainThread) ${failure};`;
  expect(await reviewsWithPreload(hook)).toBe(`An evidence worker could not start: ${cause}\n`.repeat(2));
});

test.each(["esm", "cjs"])("a host that is bundled as %s is told what to mark as external", async (format) => {
  const outfile = `${tempFolder()}/out/app.${format === "esm" ? "mjs" : "cjs"}`;
  const contents = `
    import { defineRig, memoryStore, permissionReviewHustle, sqliteStore } from "hustle-runtime";
    const loops = [{ name: "a", model: () => {}, contextWindow: 1 }];
    for (const use of [() => sqliteStore("s.db"), () => defineRig({ loops, store: memoryStore(), hustles: [permissionReviewHustle()] })]) {
      try { use(); } catch (error) { console.log(error.name, error.message); }
    }`;
  const banner = {
    js:
      format === "esm" ? 'const require = (await import("node:module")).createRequire(import.meta.url);' : "",
  };
  await build({
    stdin: { contents, resolveDir: projectRoot },
    bundle: true,
    platform: "node",
    format,
    outfile,
    banner,
    logLevel: "silent",
  });
  const { stdout } = await node([outfile]);
  expect(stdout.match(/^DefinitionError .*Mark "hustle-runtime" .*as external/gm)).toHaveLength(2);
});
