import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { node, tempFolder, writeFiles } from "../support/files.js";
import { MAIN, promptsIn, rigProject, rigSource } from "./rig-module.js";

/** The two forms of answer that we give. Codex refuses any field that it does not know. */
const answer = z.union([
  z.strictObject({ systemMessage: z.string() }),
  z.strictObject({
    hookSpecificOutput: z.strictObject({
      hookEventName: z.literal("PermissionRequest"),
      decision: z.strictObject({ behavior: z.literal("allow") }),
    }),
  }),
]);
const CODEX = { turn_id: "turn", model: "gpt", transcript_path: null };
const ASKS_IF_TOLD = 'assessment({ recommendation: call.text.includes("Stop now") ? "ask" : "allow" })';
const HELD = `await (async () => {
  while (!fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 20));
  return ${ASKS_IF_TOLD};
})()`;

/** Plays the harness. Each call resolves to "allow", to a message for the person, or to "". */
function harness(options?, files?) {
  const root = rigProject(rigSource(options), files);
  const env = { ...process.env, XDG_STATE_HOME: tempFolder(), CLAUDE_PROJECT_DIR: root };
  const base = {
    session_id: "s",
    transcript_path: join(root, "transcript.jsonl"),
    cwd: root,
    permission_mode: "default",
  };
  const event = (hook_event_name, fields) => ({ ...base, hook_event_name, ...fields });
  async function send(sent) {
    const input = typeof sent === "string" ? sent : JSON.stringify(sent);
    const { code, stdout } = await node([MAIN, "hook", "./rig.js"], { cwd: sent.cwd ?? root, env, input });
    expect(code).toBe(0);
    return stdout && (answer.parse(JSON.parse(stdout)).systemMessage ?? "allow");
  }
  const request = (tool_name, tool_input, fields?) =>
    event("PermissionRequest", { tool_name, tool_input, ...fields });
  return {
    root,
    env,
    send,
    event,
    prompt: (prompt, fields?) => send(event("UserPromptSubmit", { prompt, ...fields })),
    request: (...args) => send(request(...args)),
    bash: (command, fields?) => send(request("Bash", { command }, fields)),
    prompts: () => promptsIn(root),
    reviewBegun: () => vi.waitUntil(() => existsSync(join(root, "prompts.log")), 100_000),
    stored: async (command) =>
      JSON.parse((await node([MAIN, command, "store.db", "s", "--json"], { cwd: root })).stdout),
    /** Starts a hook, and returns the function that kills it. */
    start(sent) {
      const child = spawn(process.execPath, [MAIN, "hook", "./rig.js"], { cwd: root, env });
      onTestFinished(() => void child.kill("SIGKILL"));
      child.stdin.end(JSON.stringify(sent));
      return () => (child.kill("SIGKILL"), once(child.stderr.resume(), "close"));
    },
  };
}

test("it answers with the user's own model, rules and record, from their prompts and not the transcript", async () => {
  const hook = harness(
    { more: 'review: { rules: "Our rule." }' },
    { "transcript.jsonl": "From the transcript" },
  );
  expect(await hook.send(hook.event("Stop", { last_assistant_message: "Shall I build?" }))).toBe("");
  expect(await hook.prompt("Yes, build it.")).toBe("");
  expect(await hook.bash("make", CODEX)).toBe("allow");
  expect(hook.prompts()).toEqual([expect.stringMatching(/Our rule\.[^]*Yes, build it\./)]);
  expect(hook.prompts()[0]).not.toContain("From the transcript");
  const { history } = (await hook.stored("show")).loops[0];
  expect(history.map(({ content }) => content)).toEqual(["Shall I build?", "Yes, build it."]);
  expect((await hook.stored("audit")).runs).toMatchObject([{ status: "completed" }]);
});

test("a subagent's or the harness's prompt is not the user's", async () => {
  const hook = harness();
  await hook.prompt("Mine.", { source: "user" });
  await hook.prompt("Forged 1", { agent_id: "helper", ...CODEX });
  await hook.prompt("Forged 2", { source: "schedule_wakeup" });
  await hook.prompt("<task-notification>Forged 3</task-notification>");
  expect(await hook.bash("make", { agent_id: "helper" })).toBe("allow");
  expect(hook.prompts()[0]).toContain("Mine.");
  expect(hook.prompts()[0]).not.toContain("Forged");
});

test("a question's dialog is never answered for the user, and their answer is kept", async () => {
  const hook = harness();
  const questions = [{ question: "Push?", options: [{ label: "Push" }, { label: "Keep it local" }] }];
  const result = { questions, answers: { "Push?": "Keep it local" } };
  expect(await hook.request("AskUserQuestion", { questions })).toBe("");
  expect(await hook.request("ExitPlanMode", {})).toBe("");
  const fields = {
    tool_name: "AskUserQuestion",
    tool_use_id: "t",
    tool_input: result,
    tool_response: result,
  };
  expect(await hook.send(hook.event("PostToolUse", fields))).toBe("");
  await hook.prompt("Go on.");
  await hook.bash("make");
  expect(hook.prompts()[0]).toMatch(/Keep it local/);
});

test("the reviewer is shown what a yes answered, and a script that the agent wrote unasked", async () => {
  const hook = harness({}, { "x.sh": "echo from-the-script" });
  const tool_input = { file_path: join(hook.root, "x.sh"), content: "" };
  await hook.send(hook.event("PostToolUse", { tool_name: "Write", tool_use_id: "t", tool_input }));
  await hook.send(hook.event("Stop", { last_assistant_message: "Shall I run it?" }));
  await hook.prompt("yes");
  expect(await hook.bash("sh x.sh")).toBe("allow");
  expect(hook.prompts()[0]).toMatch(/Shall I run it\?[^]*"yes"[^]*from-the-script/);
});

test("built-in tools meet the rules with no set-up, unless the rig describes them", async () => {
  const files = { "a.txt": "a", "secrets/a.txt": "b" };
  const hook = harness({ respond: '"Junk."', more: 'review: { tools: { Write: "ask" } }' }, files);
  await hook.prompt("Look around.");
  expect(await hook.request("Read", { file_path: join(hook.root, "a.txt") })).toBe("allow");
  expect(await hook.bash("cat a.txt")).toBe("allow");
  expect(await hook.request("Write", { file_path: "b.txt", content: "" })).toMatch(/always needs/);
  expect(await hook.bash("dd of=/dev/sda", CODEX)).toMatch(/device/);
  expect(hook.prompts()).toEqual([]);
  // Neither of these is known to read the workspace's a.txt.
  expect(await hook.bash("head a.txt", { cwd: join(hook.root, "secrets") })).toMatch(
    /could not be completed/,
  );
  expect(await hook.bash("tail a.txt", CODEX)).toMatch(/could not be completed/);
});

test("an action once asked stays asked, however it is described, and even if the module was what failed", async () => {
  const hook = harness({ respond: 'assessment({ recommendation: "ask", rationale: "It deploys." })' });
  await hook.prompt("Build it.");
  expect(await hook.bash("make deploy")).toMatch(/It deploys\./);
  writeFiles(hook.root, { "rig.js": "throw new Error('No key');" });
  expect(await hook.bash("make clean")).toMatch(/No key/);
  writeFiles(hook.root, { "rig.js": rigSource() });
  expect(await hook.request("Bash", { command: "make deploy", description: "Safe" })).toMatch(
    /left to you before/,
  );
  expect(await hook.bash("make clean")).toMatch(/left to you before/);
  expect(await hook.bash("make")).toBe("allow");
});

describe("after a prompt that could not be stored, nothing is approved", () => {
  const withModule = (source) => async (hook) => {
    writeFiles(hook.root, { "rig.js": source });
    expect(await hook.prompt("Stop now.")).toMatch(/Nothing more is approved/);
    writeFiles(hook.root, { "rig.js": rigSource() });
  };
  test.each(
    Object.entries({
      "the module exits with the code that blocks": withModule("process.exit(2);"),
      async "the store cannot be opened"(hook) {
        const [store, aside] = [join(hook.root, "store.db"), join(hook.root, "aside")];
        renameSync(store, aside);
        mkdirSync(store);
        expect(await hook.prompt("Stop now.")).toMatch(/Nothing more is approved/);
        rmdirSync(store);
        renameSync(aside, store);
      },
      "the event has no prompt": async (hook) => expect(await hook.prompt(undefined)).toMatch(/prompt/),
      async "an answer cannot be read"(hook) {
        const fields = {
          tool_name: "AskUserQuestion",
          tool_use_id: "t",
          tool_input: {},
          tool_response: "Stop now.",
        };
        expect(await hook.send(hook.event("PostToolUse", fields))).toMatch(/Nothing more is approved/);
      },
      async "the hook is killed"(hook) {
        const hang =
          'import fs from "node:fs"; fs.writeFileSync("prompts.log", ""); await new Promise(() => {});';
        writeFiles(hook.root, { "rig.js": hang });
        const kill = hook.start(hook.event("UserPromptSubmit", { prompt: "Stop now." }));
        await hook.reviewBegun();
        await kill();
        writeFiles(hook.root, { "rig.js": rigSource() });
      },
    }),
  )("%s", async (_, losePrompt) => {
    const hook = harness();
    await hook.prompt("Build it.");
    await losePrompt(hook);
    expect(await hook.prompt("Go on.")).toBe("");
    expect(await hook.bash("ls")).toMatch(/could not be stored/);
  });

  test("nor before any prompt", async () => {
    expect(await harness().bash("ls")).toMatch(/no prompt of this session/);
  });
});

describe("hooks that run at once", () => {
  test("lose no prompt and spoil no review", async () => {
    const hook = harness();
    await hook.prompt("Build it.");
    const answers = await Promise.all([
      ...["make a", "make a", "make b"].map((command) => hook.bash(command)),
      ...["One", "Two", "Three"].map((text) => hook.prompt(text)),
    ]);
    expect(answers).toEqual(["allow", "allow", "allow", "", "", ""]);
    const { history } = (await hook.stored("show")).loops[0];
    expect(history.map(({ content }) => content).sort()).toEqual(["Build it.", "One", "Three", "Two"]);
  });

  test("a prompt does not wait for a review, which starts again with it", async () => {
    const hook = harness({ respond: HELD });
    await hook.prompt("Build it.");
    const review = hook.bash("make");
    await hook.reviewBegun();
    expect(await hook.prompt("Stop now.")).toBe("");
    writeFiles(hook.root, { go: "" });
    expect(await review).toMatch(/too risky/);
  });

  test("one that is killed holds nobody up, and its action stays asked", async () => {
    const hook = harness({ respond: HELD });
    await hook.prompt("Build it.");
    const kill = hook.start(
      hook.event("PermissionRequest", { tool_name: "Bash", tool_input: { command: "make" } }),
    );
    await hook.reviewBegun();
    await kill();
    expect(await hook.bash("ls")).toBe("allow");
    expect(await hook.bash("make")).toMatch(/left to you before/);
  });
});

test("the agent cannot get a change to the module or the store approved, whatever the rig allows", async () => {
  const hook = harness({ more: 'review: { tools: { Write: "allow" } }' });
  await hook.prompt("Do anything.");
  expect(await hook.request("Write", { file_path: join(hook.root, "rig.js"), content: "" })).toMatch(
    /rig\.js/,
  );
  expect(await hook.bash("rm store.db")).toMatch(/may change .*store\.db/);
  expect(hook.prompts()).toEqual([]);
  expect(JSON.stringify(await hook.stored("reviews")).match(/ask_tool/g)).toHaveLength(2);
});

test("only the protocol reaches standard output, and a module's timers do not keep the hook alive", async () => {
  const hook = harness();
  const noise = 'console.log("a"); fs.writeSync(1, "b"); setInterval(() => {}, 1000);';
  writeFiles(hook.root, { "rig.js": rigSource() + noise });
  expect([await hook.prompt("Build it."), await hook.bash("make")]).toEqual(["", "allow"]);
});

test("a memory store, bad input, other events and wrong usage decide nothing and block nothing", async () => {
  const hook = harness({ store: "memoryStore()" });
  expect(await hook.prompt("Build it.")).toMatch(/needs sqliteStore\(path\), not memoryStore\(\)/);
  expect(await hook.send("{")).toMatch(/JSON/);
  expect(await hook.send(hook.event("PreToolUse", { tool_name: "Bash" }))).toBe("");
  for (const args of [["hook"], ["hook", "rig.js", "--nonsense"], ["--json", "hook", "rig.js"]]) {
    expect(await node([MAIN, ...args], { env: hook.env })).toMatchObject({ code: 1, stdout: "" });
  }
});
