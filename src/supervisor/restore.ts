import { realpath, stat } from "node:fs/promises";
import { AdmissionError, codeOf, StoreError } from "../errors.js";
import { replay } from "../journal/replay.js";
import type { SessionState } from "../journal/session-state.js";
import type { Store } from "../journal/store.js";
import { notFound } from "./archive.js";

export interface OpenRequest {
  readonly id: string;
  readonly create: boolean;
  readonly owner?: string;
  readonly workspace?: string;
}

export interface Restored {
  readonly state: SessionState;
  readonly epoch: number;
  readonly owner: string | undefined;
  readonly workspace: string | undefined;
}

/** Takes the session over from any earlier writer, and folds its journal. No run is resumed, and no record is made up. */
export async function restore(
  store: Store,
  { id, create, owner, workspace: folder }: OpenRequest,
): Promise<Restored> {
  // Checked first, so that a mistake here fences nobody.
  const workspace = folder === undefined ? undefined : await canonicalRoot(folder);
  const head = await store.open(id, { create, owner });
  if (!head) {
    throw create || (owner !== undefined && (await store.describe(id))) ? wrongOwner(id) : notFound(id);
  }
  return { state: await replay(store, id, head.length), epoch: head.epoch, owner: head.owner, workspace };
}

export function wrongOwner(id: string): StoreError {
  return new StoreError("wrong_owner", `Session ${id} does not belong to that owner`);
}

export async function canonicalRoot(folder: string): Promise<string> {
  let problem = "is not a folder";
  try {
    const root = await realpath(folder);
    if ((await stat(root)).isDirectory()) return root;
  } catch (error) {
    problem = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be opened (${codeOf(error)})`;
  }
  throw new AdmissionError("invalid_input", `The workspace ${folder} ${problem}`);
}
