import { realpath, stat } from "node:fs/promises";
import type { ToolRoles } from "../conversation/tool-roles.js";
import { AdmissionError, codeOf } from "../errors.js";
import { replay } from "../journal/replay.js";
import type { SessionState } from "../journal/session-state.js";
import type { Store } from "../journal/store.js";
import { journalOf, notFound, wrongOwner } from "./archive.js";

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
  { id, create, owner, workspace }: OpenRequest,
  tools: ToolRoles,
): Promise<Restored> {
  const head = await store.open(id, { create, owner });
  if (!head) {
    const exists = create || (owner !== undefined && (await store.describe(id)));
    throw exists ? wrongOwner(id) : notFound(id);
  }
  return {
    state: await replay(journalOf(store, head), id, head.length, { tools }),
    epoch: head.epoch,
    owner: head.owner,
    workspace,
  };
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
