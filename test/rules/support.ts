import { onTestFinished } from "vitest";
import { EvidencePool } from "../../dist/evidence/pool.js";
import { inspect } from "../../dist/facilities/review/rules/inspect.js";

/** The three kinds of tool, on a real worker. Nothing that they are asked about is ever run. */
export function rulesFor(workspace, options = {}) {
  const defaults = { workers: 1, allowedKinds: ["fs.read", "git.read"], secrets: [] };
  const pool = new EvidencePool([], { ...defaults, ...options }, 60_000);
  onTestFinished(() => pool.close());
  const tool = (toolName, shape, argument) => (text, others?, signal?) =>
    inspect({ toolName, input: { [argument]: text, ...others } }, shape, {
      pool,
      sessionId: "session",
      loopId: "loop",
      workspace,
      signal,
    }).then(withoutInstalledPrograms);
  const shell = tool("bash", { shell: "command" }, "command");
  return {
    shell,
    read: tool("read", { reads: "path" }, "path"),
    write: tool("edit", { writes: "path" }, "path"),
    /** Those of `commands` that a rule allows. */
    allowed: async (commands) => {
      const findings = await Promise.all(commands.map((command) => shell(command)));
      return commands.filter((_, index) => findings[index].allow);
    },
  };
}

/** Where those are differs from one machine to the next, and so do the absolute paths in `shows`. */
function withoutInstalledPrograms({ runs = [], shows: _shows, ...findings }) {
  const inside = runs.filter((file) => !file.startsWith("/"));
  return inside.length > 0 ? { ...findings, runs: inside } : findings;
}

/** One command to a line, as it is written. */
export const lines = (text) =>
  text.raw[0]
    .trim()
    .replaceAll("\\`", "`")
    .split(/\s*\n\s*/);
