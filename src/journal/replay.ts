/** Reads journals back, a page at a time. */
import { needsWholeHistory } from "../conversation/conversation.js";
import type { Entry } from "../conversation/history.js";
import { paced } from "../support/async.js";
import { weightOf, type JournalRecord } from "./records.js";
import { corrupt, SessionState, type FoldOptions } from "./session-state.js";
import type { Store } from "./store.js";

export type Reader = Pick<Store, "read">;

/** A store may answer at once, so a long read gives way to the event loop. */
export async function* readRecords(
  store: Reader,
  id: string,
  from: number,
  until: number,
): AsyncGenerator<JournalRecord> {
  const pace = paced();
  for (let seq = from; seq < until;) {
    const page = await store.read(id, seq);
    if (page.length === 0) throw corrupt(id, seq, "the record is missing");
    for (const record of page.slice(0, until - seq)) {
      yield record;
      if (pace.isDue(weightOf(record))) await pace.breathe();
    }
    seq += page.length;
  }
}

/** Folds the first `length` records. Unless `options` say otherwise, it keeps what a live session needs. */
export async function replay(
  store: Reader,
  id: string,
  length: number,
  options: FoldOptions = {},
): Promise<SessionState> {
  const state = new SessionState(id, options);
  for await (const record of readRecords(store, id, 0, length)) {
    const history =
      "loopId" in record ? state.loops.get(record.loopId ?? "")?.conversation.history : undefined;
    // A loop that went from `append` to `sync` turns out to need messages that this pass let go.
    if (history?.isWhole === false && needsWholeHistory(record)) {
      return replay(store, id, length, { ...options, wholeHistory: () => true });
    }
    state.apply(record);
  }
  return state;
}

/** A live loop's whole history, of which the loop keeps no more than it did. `known` is an earlier result. */
export async function readHistory(
  store: Reader,
  live: SessionState,
  loopId: string,
  known: readonly Entry[],
): Promise<readonly Entry[]> {
  const { history, compaction } = live.loops.get(loopId)?.conversation ?? {};
  if (!history || history.isWhole) return history?.slice(0) ?? [];
  // A history that forgets has only ever grown, so what is known of it still holds.
  if (known.length >= compaction!.cut) return known.concat(history.slice(known.length));
  const whole = await replay(store, live.sessionId, live.length, { wholeHistory: (id) => id === loopId });
  return known.concat(whole.loops.get(loopId)!.conversation.history.slice(known.length));
}

/** Brings a live loop's summarized messages back into memory, and keeps them there. */
export async function loadWholeHistory(store: Reader, live: SessionState, loopId: string): Promise<void> {
  const historyOf = (id: string) => live.loops.get(id)?.conversation.history;
  historyOf(loopId)?.keepAll();
  if (historyOf(loopId)?.isWhole !== false) return;
  const whole = new SessionState(live.sessionId, { wholeHistory: () => true, tools: live.tools });
  // Records may land while it reads, so the swap waits for a moment when both folds are level.
  while (whole.length < live.length) {
    for await (const record of readRecords(store, live.sessionId, whole.length, live.length)) {
      whole.apply(record);
    }
  }
  live.loops = whole.loops;
}
