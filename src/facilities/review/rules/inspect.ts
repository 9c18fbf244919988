/** The rules as the host sees them. It reads the action's arguments; a worker parses and looks at files. */
import { homedir } from "node:os";
import { EvidenceError } from "../../../errors.js";
import type { EvidencePool } from "../../../evidence/pool.js";
import { within } from "../../../support/async.js";
import { isObject } from "../../../support/data.js";
import type { Environment, Findings, Script, Subject, ToolShape } from "./findings.js";
import { names } from "./names.js";

const MAX_TEXT_LENGTH = 100_000;

const REMARKS = "description explanation reason";

/** Arguments that change neither what is touched nor what runs, in lower case and without "_" or "-". */
const HARMLESS = {
  shell: names(`${REMARKS} timeout timeoutms timeoutseconds maxoutputtokens maxoutputlength`),
  reads: names(`${REMARKS} offset limit startline endline linerange viewrange head tail pages encoding`),
  writes: names(`${REMARKS} content contents text filetext oldtext newtext oldstring newstring oldstr newstr
    old new search replace edits replaceall expectedreplacements instruction insertline inserttext`),
};
const FOLDERS = names("cwd workdir workingdir workingdirectory directory dir dirpath");

export type Workers = Pick<EvidencePool, "run">;

export interface InspectionScope {
  readonly pool: Workers;
  readonly sessionId: string;
  readonly loopId: string;
  /** The real path of the workspace. Without one, only the floor applies. */
  readonly workspace: string | undefined;
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

/** Never rejects: a failure, an abort included, comes back as `unchecked`. */
export async function inspect(
  { toolName, input }: { readonly toolName: string; readonly input: unknown },
  shape: ToolShape,
  scope: InspectionScope,
): Promise<Findings> {
  try {
    const subject = subjectOf(input, shape, scope.workspace !== undefined);
    if (!subject) return { unchecked: "invalid_input" };
    if (subject.text.length > MAX_TEXT_LENGTH) return { unchecked: "too_large" };
    return await onWorker<Findings>("examine", subject, toolName, scope);
  } catch (error) {
    return { unchecked: "failed", error };
  }
}

export function scriptsAt(files: string[], toolName: string, scope: InspectionScope): Promise<Script[]> {
  return onWorker("readScripts", files, toolName, scope);
}

export function realPathsOf(paths: string[], toolName: string, scope: InspectionScope): Promise<string[]> {
  return onWorker("realPaths", paths, toolName, scope);
}

function onWorker<Result>(
  name: string,
  input: unknown,
  toolName: string,
  { pool, sessionId, loopId, workspace = "", signal, timeoutMs }: InspectionScope,
): Promise<Result> {
  const bindings = { sessionId, loopId, readWorkspace: { root: workspace } };
  const module = "facilities/review/rules/examine.js";
  const result = pool.run<Result>({ module, name, input, bindings, toolName }, signal);
  const late = () => new EvidenceError("deadline", "The rules did not finish within the review's timeoutMs");
  return timeoutMs === undefined ? result : within(timeoutMs, result, late);
}

export function subjectOf(input: unknown, shape: ToolShape, hasWorkspace: boolean): Subject | undefined {
  const [kind, argument] = Object.entries(shape)[0] as [Subject["kind"], string];
  if (!isObject(input)) return undefined;
  const { [argument]: text, ...others } = input;
  if (typeof text !== "string") return undefined;

  let folder: string | undefined;
  let hasUnknownArguments = false;
  for (const [key, value] of Object.entries(others)) {
    const name = key.toLowerCase().replace(/[_-]/g, "");
    if (value === undefined || value === null || HARMLESS[kind].has(name)) continue;
    if (FOLDERS.has(name) && typeof value === "string" && folder === undefined) folder = value;
    else hasUnknownArguments = true;
  }
  return { kind, text, folder, hasUnknownArguments, hasWorkspace, environment: environment() };
}

function environment(): Environment {
  const { PATH = "", LD_LIBRARY_PATH, LD_PRELOAD } = process.env;
  const libraries = [LD_LIBRARY_PATH, LD_PRELOAD].flatMap((list) => (list ? list.split(/[:; ]/) : []));
  return { home: homedir(), path: PATH, libraries, names: Object.keys(process.env) };
}
