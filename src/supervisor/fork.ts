/** A fork is written from the source's state, and not from its records, so that it holds nothing of what came later. */
import { v4 as randomId } from "uuid";
import { recordsOfStart } from "../conversation/copy.js";
import type { ToolRoles } from "../conversation/tool-roles.js";
import { AdmissionError } from "../errors.js";
import type { JournalRecord } from "../journal/records.js";
import { replay } from "../journal/replay.js";
import type { Store } from "../journal/store.js";
import { requireSession, storedEntries } from "./archive.js";

export interface ForkSource {
  readonly id: string;
  readonly owner: string | undefined;
  /** The loop whose messages `at` counts. Any other root loop is copied whole. */
  readonly loopName: string;
  readonly at: number | undefined;
  readonly tools: ToolRoles;
}

/** The owner of the fork, and all that its journal begins with. */
export async function planFork(store: Store, source: ForkSource) {
  const { info, journal } = await requireSession(store, source.id, source.owner);
  const state = await replay(journal, info.id, info.length, {
    wholeHistory: () => true,
    tools: source.tools,
  });
  const roots = [...state.loops.values()].filter(({ opened }) => opened.rootId === undefined);
  const first = roots.find(({ opened }) => opened.name === source.loopName);
  const entries = first ? storedEntries(first.conversation) : [];
  const { at = entries.length } = source;
  if (at > entries.length) {
    throw new AdmissionError("invalid_input", `at is ${at}, but the history has ${entries.length} messages`);
  }

  // An approval that has run its tool must not run it again from the fork.
  const parts: JournalRecord[][] = [[...state.usedApprovals].map((key) => ({ type: "ApprovalUsed", key }))];
  for (const root of roots) {
    const { opened, conversation } = root;
    const end = (root === first ? entries[at]?.position : undefined) ?? conversation.history.length;
    const loopId = randomId();
    parts.push([{ type: "LoopOpened", loopId, name: opened.name }]);
    parts.push(await recordsOfStart(conversation, end, { sourceId: opened.loopId, loopId }));
  }
  return { owner: info.owner, records: parts.flat() };
}
