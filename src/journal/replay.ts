/** Reads journals back, a page at a time. */
import { breathe } from "../support/async.js";
import type { JournalRecord } from "./records.js";
import { corrupt, SessionState } from "./session-state.js";
import type { Store } from "./store.js";

/** A store may answer at once, so a long read gives way to the event loop after this many messages. */
const MESSAGES_PER_TURN = 2048;

type Reader = Pick<Store, "read">;

export async function* readRecords(
  store: Reader,
  id: string,
  from: number,
  until: number,
): AsyncGenerator<JournalRecord> {
  let weight = 0;
  for (let seq = from; seq < until;) {
    const page = await store.read(id, seq);
    if (page.length === 0) throw corrupt(id, seq, "the record is missing");
    for (const record of page.slice(0, until - seq)) {
      yield record;
      weight += record.type === "Messages" ? record.messages.length : 1;
      if (weight < MESSAGES_PER_TURN) continue;
      await breathe();
      weight = 0;
    }
    seq += page.length;
  }
}

async function catchUp(state: SessionState, store: Reader, length: number): Promise<SessionState> {
  for await (const record of readRecords(store, state.sessionId, state.length, length)) state.apply(record);
  return state;
}

/** Folds a journal and keeps every message, summarized or not. */
export function replayWhole(store: Reader, id: string, length: number): Promise<SessionState> {
  return catchUp(new SessionState(id, true), store, length);
}

/** Folds a journal and keeps what a live session needs. */
export async function replay(store: Reader, id: string, length: number): Promise<SessionState> {
  const state = await catchUp(new SessionState(id), store, length);
  // A loop that went from `append` to `sync` turns out to need messages that this pass let go.
  const forgotTooMuch = [...state.loops.values()].some(
    ({ conversation }) => conversation.keepsHistory && conversation.base > 0,
  );
  return forgotTooMuch ? replayWhole(store, id, length) : state;
}

/** Brings a live loop's summarized messages back into memory. */
export async function recall(store: Reader, live: SessionState, loopId: string): Promise<void> {
  const whole = new SessionState(live.sessionId, true);
  // Records may land while it reads, so the swap waits for a moment when both folds are level.
  while (whole.length < live.length) await catchUp(whole, store, live.length);
  live.loops.get(loopId)!.conversation = whole.loops.get(loopId)!.conversation;
}
