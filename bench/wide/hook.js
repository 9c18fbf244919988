// One hook from start to exit, as Claude Code runs it, on a session with a history. The stall is not the hook's.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { scratchFolder } from "../support/scratch.js";
import { text } from "../support/workload.js";
import { openSession, stores } from "./rigs.js";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const RIG = `
  import { defineRig, permissionReviewHustle, sqliteStore } from "${import.meta.resolve("hustle-runtime")}";
  import { assessment, scriptedModel } from "${import.meta.resolve("hustle-runtime/testing")}";
  export default defineRig({
    loops: [{ name: "assistant", model: scriptedModel(assessment()), contextWindow: 200_000 }],
    store: sqliteStore("store.db"),
    hustles: [permissionReviewHustle()],
  });`;

const bash = (command) => ({
  hook_event_name: "PermissionRequest",
  tool_name: "Bash",
  tool_input: { command },
});
const events = [
  { what: "a prompt", event: { hook_event_name: "UserPromptSubmit", prompt: "Go on." }, expected: /^$/ },
  { what: "a request that a rule allows", event: bash("cat Makefile"), expected: /"allow"/ },
  { what: "a request that the model allows", event: bash("make"), expected: /"allow"/ },
];

export const hookCases = events.map(({ what, event, expected }) => ({
  name: `hustle hook, ${what}`,
  size: 100,
  unit: "messages",
  async prepare(count) {
    const cwd = scratchFolder();
    writeFileSync(`${cwd}/rig.mjs`, RIG);
    const { session, loop } = await openSession(stores.SQLite(`${cwd}/store.db`));
    const roles = ["user", "assistant"];
    await loop.append(
      Array.from({ length: count }, (_, at) => ({ role: roles[at % 2], content: text(400) })),
    );
    await session.shutdown();
    const env = { ...process.env, XDG_STATE_HOME: cwd, CLAUDE_PROJECT_DIR: cwd };
    return async () => {
      const hook = promisify(execFile)(process.execPath, [MAIN, "hook", "rig.mjs"], { cwd, env });
      hook.child.stdin.end(JSON.stringify({ session_id: session.id, cwd, ...event }));
      assert.match((await hook).stdout, expected);
    };
  },
}));
