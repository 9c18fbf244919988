import { writeFileSync } from "node:fs";
import { threadId } from "node:worker_threads";
import { defineEvidenceTool, readText } from "hustle-runtime/tools";
import { z } from "zod";

const define = (name, run, { input = {}, prepare = () => [] } = {}) =>
  defineEvidenceTool({
    module: import.meta.url,
    name,
    description: `The ${name} tool.`,
    input: z.object(input),
    prepare,
    run,
  });

const never = () => new Promise(() => {});
const spin = () => {
  for (;;);
};

export const echo = define("echo", ({ text }) => text, { input: { text: z.string() } });
export const thread = define("thread", () => String(threadId));
export const showBindings = define("bindings", (_, bindings) =>
  JSON.stringify({ bindings, frozen: Object.isFrozen(bindings) && Object.isFrozen(bindings.readWorkspace) }),
);
export const lineCount = define(
  "line_count",
  async ({ path }, { readWorkspace }) =>
    String((await readText(readWorkspace, path)).text.split("\n").length),
  { input: { path: z.string() }, prepare: ({ path }) => [{ kind: "fs.read", path }] },
);
export const undeclaredRead = define(
  "undeclared_read",
  async ({ path }, { readWorkspace }) => (await readText(readWorkspace, path)).text,
  {
    input: { path: z.string() },
  },
);
export const network = define("network", () => "fetched", { prepare: () => [{ kind: "net.read" }] });
export const badPrepare = define("bad_prepare", () => "ran", {
  prepare() {
    throw new Error("PRIVATE-DETAIL");
  },
});
export const thrower = define("thrower", () => {
  throw new Error("PRIVATE-DETAIL");
});
export const writer = define("writer", (_, { readWorkspace }) => {
  writeFileSync(`${readWorkspace.root}/written`, "");
  return "wrote";
});
export const cooperative = define(
  "cooperative",
  (_, __, signal) => new Promise((resolve) => signal.addEventListener("abort", () => resolve("stopped"))),
);
/** Stays inside its call for a while, so that it is there when a neighbour takes the worker down. */
export const slow = define("slow", () => new Promise((resolve) => setTimeout(resolve, 30, "done")));

export const misbehaving = [
  define("spin", spin),
  define("spin_later", () => new Promise((resolve) => setTimeout(resolve, 5)).then(spin)),
  define("runaway_regex", () => String(/^(a+)+$/.test(`${"a".repeat(64)}!`))),
  define("exit", () => process.exit(1)),
  define("throw_from_timer", () => {
    setTimeout(() => {
      throw new Error("PRIVATE-DETAIL");
    }, 5);
    return never();
  }),
  define("never_settle", never),
];
