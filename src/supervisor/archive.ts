/** Reading a store without opening a session, and so without fencing its writer. */
import type { Conversation } from "../conversation/conversation.js";
import type { Entry } from "../conversation/history.js";
import type { Origin } from "../conversation/records.js";
import { StoreError } from "../errors.js";
import { isAudit, type AuditRecord, type HustleStarted } from "../journal/records.js";
import { readRecords, replay, type Reader } from "../journal/replay.js";
import type { LoopState } from "../journal/session-state.js";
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
  /** Every message, also those that were summarized or that left the host's window. */
  readonly history: Message[];
  /** One for each message of `history`. Only what the user wrote is `"user"`. */
  readonly origins: Origin[];
  /** Oldest first. Each stands for the messages of `history` before index `cut`. */
  readonly summaries: { readonly cut: number; readonly text: string }[];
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

export function wrongOwner(id: string): StoreError {
  return new StoreError("wrong_owner", `Session ${id} does not belong to that owner`);
}

export function requireOwner(info: SessionInfo | undefined, owner: string | undefined): void {
  if (info && owner !== undefined && owner !== info.owner) throw wrongOwner(info.id);
}

/**
 * A store is read by id, and meanwhile the session may be deleted, and its id taken by another owner's. So a page
 * counts only if the session is still there after it.
 */
export function journalOf(store: Store, { id, owner, createdAt }: SessionInfo): Reader {
  async function requireSame(): Promise<void> {
    const now = await store.describe(id);
    if (now?.createdAt !== createdAt || now.owner !== owner) throw notFound(id);
  }
  return { read: (_, seq) => store.read(id, seq).finally(requireSame) };
}

/** Without an `owner`, anyone's session will do. */
export async function requireSession(store: Store, id: string, owner?: string) {
  const info = await store.describe(id);
  if (!info) throw notFound(id);
  requireOwner(info, owner);
  return { info, journal: journalOf(store, info) };
}

export async function readSession(store: Store, id: string, owner?: string): Promise<StoredSession> {
  const { info, journal } = await requireSession(store, id, owner);
  const state = await replay(journal, id, info.length, { wholeHistory: () => true, closedLoops: true });
  return {
    ...info,
    title: state.title?.text,
    usage: state.usage.list(),
    interrupted: state.unmatchedStarts,
    loops: [...state.loops.values()].map(storedLoop),
  };
}

/** The entries that `history` shows. */
export function storedEntries({ history }: Conversation): Entry[] {
  return history.slice(0).filter(({ presence }) => presence !== "removed");
}

function storedLoop({ opened: { loopId, name, parentId }, conversation }: LoopState): StoredLoop {
  const entries = storedEntries(conversation);
  const indexOf = (cut: number) => entries.findLastIndex(({ position }) => position < cut) + 1;
  const summaries = conversation.compactions
    .filter(({ runIds }) => runIds.length > 0)
    .map(({ cut, summary }) => ({ cut: indexOf(cut), text: summary }));
  return {
    id: loopId,
    name,
    ...(parentId && { parentId }),
    messages: conversation.view.messages,
    history: entries.map(({ message }) => message),
    origins: entries.map(({ origin }) => origin),
    summaries,
  };
}

export async function* listSessions(store: Store, owner: string | undefined): AsyncGenerator<SessionInfo> {
  let page = await store.list({ owner, after: "" });
  while (page.length > 0) {
    yield* page;
    page = await store.list({ owner, after: page.at(-1)!.id });
  }
}

export async function* audit(store: Store, id: string, owner?: string): AsyncGenerator<AuditRecord> {
  const { info, journal } = await requireSession(store, id, owner);
  for await (const record of readRecords(journal, id, 0, info.length)) if (isAudit(record)) yield record;
}
