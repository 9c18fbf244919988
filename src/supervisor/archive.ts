/** Reading a store without opening a session, and so without fencing its writer. */
import { StoreError } from "../errors.js";
import { isAudit, type AuditRecord, type HustleStarted } from "../journal/records.js";
import { readRecords, replayWhole } from "../journal/replay.js";
import type { SessionInfo, Store } from "../journal/store.js";
import type { UsageTotal } from "../journal/usage-totals.js";
import type { Message } from "../transcript/message.js";

export interface StoredLoop {
  readonly id: string;
  readonly name: string;
  /** Only on a spawned loop. */
  readonly parentId?: string;
  /** What the model would see. */
  readonly messages: Message[];
  /** Every message, summarized or not. */
  readonly history: Message[];
}

export interface StoredSession extends SessionInfo {
  readonly title: string | undefined;
  readonly usage: UsageTotal[];
  /** Starts with no terminal record. If the session is live, these runs may still be at work. */
  readonly interrupted: HustleStarted[];
  readonly loops: StoredLoop[];
}

export function notFound(id: string): StoreError {
  return new StoreError("not_found", `There is no session ${id}`);
}

async function requireSession(store: Store, id: string): Promise<SessionInfo> {
  const info = await store.describe(id);
  if (!info) throw notFound(id);
  return info;
}

export async function readSession(store: Store, id: string): Promise<StoredSession> {
  const info = await requireSession(store, id);
  const state = await replayWhole(store, id, info.length);
  const loops = [...state.loops.values()].map(({ opened: { loopId, name, parentId }, conversation }) => ({
    id: loopId,
    name,
    ...(parentId && { parentId }),
    messages: conversation.view.messages,
    history: conversation.messages,
  }));
  return {
    ...info,
    title: state.title?.text,
    usage: state.usage?.list() ?? [],
    interrupted: state.unmatchedStarts,
    loops,
  };
}

export async function* listSessions(store: Store, owner: string | undefined): AsyncGenerator<SessionInfo> {
  for (let page = await store.list({ owner, after: "" }); page.length > 0;) {
    yield* page;
    page = await store.list({ owner, after: page.at(-1)!.id });
  }
}

export async function* audit(store: Store, id: string): AsyncGenerator<AuditRecord> {
  const { length } = await requireSession(store, id);
  for await (const record of readRecords(store, id, 0, length)) if (isAudit(record)) yield record;
}
