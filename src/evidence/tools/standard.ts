import type { EvidenceTool } from "../../definition/evidence-tool.js";
import { listDir, readFile, stat } from "./files.js";
import { gitDiff, gitLog, gitRemotes, gitStatus } from "./git.js";
import { glob } from "./glob.js";
import { grep } from "./grep.js";

export const standardEvidenceTools: readonly EvidenceTool[] = Object.freeze([
  readFile,
  listDir,
  stat,
  glob,
  grep,
  gitStatus,
  gitDiff,
  gitLog,
  gitRemotes,
]);
