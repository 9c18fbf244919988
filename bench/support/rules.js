import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { EvidencePool } from "../../dist/evidence/pool.js";
import { inspect } from "../../dist/facilities/review/rules/inspect.js";

const TOOLS = {
  bash: { shell: "command" },
  read: { reads: "path" },
  edit: { writes: "path" },
  write: { writes: "path" },
};

/** The review's rules on one evidence worker, with a coding agent's tools described. */
export function startRules() {
  const pool = new EvidencePool(
    [],
    { workers: 1, allowedKinds: ["fs.read", "git.read"], secrets: [] },
    60_000,
  );
  return {
    inspect: (action, workspace) =>
      inspect(action, TOOLS[action.toolName], { pool, sessionId: "bench", loopId: "root", workspace }),
    close: () => pool.close(),
  };
}

export function writeFiles(root, names, content) {
  for (const name of names) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}
