/** The rules, on an evidence worker: first the floor, then a proof that the action only reads. */
import { resolve } from "node:path";
import type { EvidenceBindings, ReadWorkspace } from "../../../definition/evidence-tool.js";
import { realOf, statOf } from "../../../evidence/workspace/paths.js";
import type { Findings, Subject } from "./findings.js";
import { writtenFile } from "./ordinary.js";
import { claimCommand } from "./proof/command.js";
import { must, Reach } from "./proof/reach.js";
import { scan, UNKNOWN_FOLDER } from "./scan/calls.js";
import { floorOf, isDevice } from "./scan/floor.js";
import { filesFilled, filesRun } from "./scan/runs.js";

export { readScripts } from "./read-scripts.js";

/** Tools differ over white space at the ends, a leading "@" or "~", URLs and variables. */
const AMBIGUOUS_PATH = /^[\s@~]|\s$|^[a-z][\w+.-]+:|^\$|\$\{|\p{Cc}/iu;

export function examine(
  subject: Subject,
  { readWorkspace }: EvidenceBindings,
  signal: AbortSignal,
): Promise<Findings> {
  const workspace = subject.hasWorkspace ? readWorkspace : undefined;
  return (subject.kind === "shell" ? examineCommand : examinePath)(subject, workspace, signal);
}

export function realPaths(paths: string[]): string[] {
  return paths.map(realOf);
}

async function examineCommand(
  { text, folder, environment, hasUnknownArguments }: Subject,
  workspace: ReadWorkspace | undefined,
  signal: AbortSignal,
): Promise<Findings> {
  const root = workspace?.root;
  const { calls, unchecked } = scan(text, root ?? UNKNOWN_FOLDER, folder, environment.home);
  const floor = floorOf(calls, { root, home: environment.home });
  if (workspace && !floor && !unchecked && !hasUnknownArguments) {
    const reach = new Reach(workspace, signal);
    const claim = () => claimCommand(text, folder, environment, reach);
    if (await isProven(reach, claim)) return { allow: "read_only_command", shows: [...reach.shown] };
  }
  const runs = root === undefined ? [] : filesRun(calls, root, environment.path);
  const fills = root === undefined ? [] : filesFilled(calls, root);
  return {
    ...(floor && { floor }),
    ...(unchecked && { unchecked }),
    ...(runs.length > 0 && { runs }),
    ...(fills.length > 0 && { fills }),
  };
}

async function examinePath(
  { kind, text, folder, hasUnknownArguments }: Subject,
  workspace: ReadWorkspace | undefined,
  signal: AbortSignal,
): Promise<Findings> {
  const path = resolve(workspace?.root ?? UNKNOWN_FOLDER, folder ?? "", text);
  if (kind === "writes" && isDevice(path)) return { floor: "writes_device" };
  if (!workspace) return {};
  const isPlain = !hasUnknownArguments && folder === undefined && !AMBIGUOUS_PATH.test(text);
  if (kind === "writes") {
    return { writes: await writtenFile(workspace, folder === undefined ? text : path, isPlain) };
  }

  const reach = new Reach(workspace, signal);
  const claim = () => {
    // To a tool, what is no file may be a pattern or a tree. It may also resolve ".." before it follows links.
    must(isPlain && statOf(path)?.isFile());
    for (const spelling of new Set([text, path])) reach.reads(workspace.root, spelling);
  };
  return (await isProven(reach, claim)) ? { allow: "reads_file", shows: [...reach.shown] } : {};
}

/** Whatever goes wrong in a proof, nothing is proven. */
async function isProven(reach: Reach, claim: () => void): Promise<boolean> {
  try {
    claim();
    await reach.verify();
    return true;
  } catch {
    return false;
  }
}
