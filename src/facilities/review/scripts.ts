/** Code that the agent wrote and now runs. To review `python x.py` is to review x.py. */
import { basename, isAbsolute, relative, resolve } from "node:path";
import { deedOf } from "../../conversation/consent.js";
import { scopeOf, workspaceKey, type Case } from "./case.js";
import { argumentFor, describedAs } from "./options.js";
import { keptInput } from "./record.js";
import { isClipped, redactedData } from "./redacted.js";
import type { Script } from "./rules/findings.js";
import { scriptsAt } from "./rules/inspect.js";

const MAX_SCRIPTS = 16;
const MAX_PENDING_WRITES = 8;
const WRITE_LENGTH = 32 << 10;

export interface OwnCode {
  /** As they are on disk. */
  readonly scripts: readonly Script[];
  /** The inputs of calls that may change them, or make them, before the action runs. */
  readonly pendingWrites: readonly unknown[];
  readonly isWhole: boolean;
  /** Whether no further write has been set on its way since. */
  isCurrent(): boolean;
}

export async function ownCode(review: Case): Promise<OwnCode> {
  const written = (review.findings.runs ?? []).filter((file) => isAgents(file, review));
  const scripts = await read(review, written.slice(0, MAX_SCRIPTS));
  const pending = pendingWrites(review);
  const shown = [...pending.values()]
    .slice(-MAX_PENDING_WRITES)
    .map((input) => redactedData(input, WRITE_LENGTH));
  return {
    scripts,
    pendingWrites: shown,
    isWhole:
      scripts.length === written.length &&
      scripts.every(({ text }) => text !== undefined) &&
      shown.length === pending.size &&
      !isClipped(shown),
    isCurrent: () => [...pendingWrites(review).keys()].every((deed) => pending.has(deed)),
  };
}

function isAgents(file: string, { session, workspace = "", findings }: Case): boolean {
  const { files } = session.state;
  const place = { workspace: workspaceKey(workspace), file };
  const path = resolve(workspace, file);
  const spellings = [path, relative(workspace, path), `./${relative(workspace, path)}`];
  if (files.has(place) || spellings.some((spelling) => files.wasNamed(spelling))) return true;
  // A file outside cannot be shown, and need not be if the action fills it anew, as agents do with /tmp/try.py.
  return files.wasFilled(place) && !(isAbsolute(file) && findings.fills?.includes(file));
}

export async function isOnDiskStill(review: Case, { scripts }: OwnCode): Promise<boolean> {
  const files = scripts.map(({ file }) => file);
  return (await read(review, files)).every(({ text }, at) => text === scripts[at]!.text);
}

/**
 * By deed. One reply may write a script and run it, and the host may review both calls before it runs either, in any
 * order. The history may not show that reply yet, so the verdicts are searched too.
 */
function pendingWrites(review: Case): Map<string, unknown> {
  const { session, loop, options, action, findings } = review;
  const pending = new Map<string, unknown>();
  if (!argumentFor(describedAs(options, action.toolName), "shell")) return pending;
  const runs = (findings.runs ?? []).map((file) => basename(file));
  // A file that is not there yet is not among those that the command is known to run.
  const command = JSON.stringify(action.input);
  const mayRun = (path: string) => runs.includes(basename(path)) || command.includes(basename(path));
  // Two commands that fill one file, or name one log, say nothing of each other.
  const refills = (file: string) => findings.runs?.includes(file) && !findings.fills?.includes(file);
  for (const { deed, input, writes, fills } of session.state.files.pendingWrites(loop.id)) {
    if (writes ? mayRun(writes.file) : fills!.files.some(refills)) pending.set(deed, input);
  }
  const { calls, lastResultAt } = loop.conversation.trail;
  for (const { call, position } of calls) {
    const path = position > lastResultAt ? session.state.tools.pathWrittenBy(call) : undefined;
    if (path !== undefined && mayRun(path)) {
      pending.set(deedOf(call), keptInput(session, call));
    }
  }
  return pending;
}

async function read(review: Case, files: string[]): Promise<Script[]> {
  return files.length === 0 ? [] : scriptsAt(files, review.action.toolName, scopeOf(review));
}
