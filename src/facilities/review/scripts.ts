/** Code that the agent wrote and now runs. To review `python x.py` is to review x.py. */
import { basename, join } from "node:path";
import { describedAs } from "./options.js";
import { scopeOf, workspaceKey, type Case } from "./case.js";
import type { Script } from "./rules/findings.js";
import { scriptsAt } from "./rules/inspect.js";

const MAX_SCRIPTS = 16;
const MAX_PENDING_WRITES = 8;

export interface OwnCode {
  /** As they are on disk. */
  readonly scripts: readonly Script[];
  /** The inputs of calls that may change them, or make them, before the action runs. */
  readonly pendingWrites: readonly unknown[];
  readonly isWhole: boolean;
}

export async function ownCode(review: Case): Promise<OwnCode> {
  const { session, loop, options, action, workspace = "", findings } = review;
  const shape = describedAs(options, action.toolName);
  if (typeof shape !== "object" || !("shell" in shape)) {
    return { scripts: [], pendingWrites: [], isWhole: true };
  }
  const { files } = session.state;
  const { runs = [] } = findings;
  const written = runs.filter(
    (file) =>
      files.has({ workspace: workspaceKey(workspace), file }) ||
      [file, `./${file}`, join(workspace, file)].some((path) => files.wasNamed(path)),
  );
  // A file that is not there yet is not among those that the command is known to run.
  const command = JSON.stringify(action.input);
  const pending = files
    .pendingWrites(loop.id)
    .filter(
      ({ writes }) =>
        runs.includes(writes!.file) || (writes!.isNew && command.includes(basename(writes!.file))),
    );
  const scripts = await read(review, written.slice(0, MAX_SCRIPTS));
  return {
    scripts,
    pendingWrites: pending.slice(-MAX_PENDING_WRITES).map(({ input }) => input),
    isWhole:
      written.length <= MAX_SCRIPTS &&
      pending.length <= MAX_PENDING_WRITES &&
      scripts.every(({ text }) => text !== undefined) &&
      !pending.some(({ isClipped }) => isClipped),
  };
}

export async function isCodeUnchanged(review: Case, { scripts }: OwnCode): Promise<boolean> {
  const now = await read(
    review,
    scripts.map(({ file }) => file),
  );
  return now.every(({ text }, at) => text === scripts[at]!.text);
}

async function read(review: Case, files: string[]): Promise<Script[]> {
  return files.length === 0 ? [] : scriptsAt(files, review.action.toolName, scopeOf(review));
}
