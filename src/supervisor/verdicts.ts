/** A session's verdicts, each with what the person then said. */
import type { Answer } from "../conversation/consent.js";
import type { Assessment, Verdict } from "../facilities/review/assessment.js";
import { redactedText } from "../facilities/review/redacted.js";
import type { Reviewed } from "../journal/records.js";
import { readRecords } from "../journal/replay.js";
import { SessionState } from "../journal/session-state.js";
import type { Store } from "../journal/store.js";
import { requireSession } from "./archive.js";

export interface StoredVerdict extends Omit<Verdict, "error"> {
  /** An ISO 8601 time. */
  at: string;
  loopId: string;
  toolCallId?: string;
  toolName: string;
  /** Without secrets, and at most 4 KB. A longer one is clipped, and may then be text. */
  input: unknown;
  /** Of the tool's name and its whole input. */
  digest: string;
  assessment?: Assessment;
  /** The `reason` of the error that ended the review. */
  failure?: string;
  answer?: { approved: boolean; reason?: string; always?: true };
}

export async function* verdicts(store: Store, id: string, owner?: string): AsyncGenerator<StoredVerdict> {
  const info = await requireSession(store, id, owner);
  // An answer may stand only in the messages, so it takes the fold to find them all.
  const state = new SessionState(id, { wholeHistory: () => true });
  const byReview = new Map<string, StoredVerdict>();
  const asksByDeed = new Map<string, StoredVerdict[]>();
  const heard = new Map<object, number>();
  for await (const record of readRecords(store, id, 0, info.length)) {
    state.apply(record);
    if (record.type === "Reviewed") {
      const verdict = storedVerdict(record);
      byReview.set(record.reviewId, verdict);
      if (!asksByDeed.has(record.deed)) asksByDeed.set(record.deed, []);
      if (record.decision === "ask") asksByDeed.get(record.deed)!.push(verdict);
    }
    for (const consent of state.consents) {
      const answers = consent.answersFrom(heard.get(consent) ?? 0);
      heard.set(consent, (heard.get(consent) ?? 0) + answers.length);
      for (const answer of answers) {
        if (!answer.isAutomatic) attach(answer, asksByDeed.get(answer.deed) ?? []);
      }
    }
  }
  yield* byReview.values();
}

/** To the latest ask about that call, and to those that it only repeated. */
function attach({ toolCallId, approved, reason, always }: Answer, asks: StoredVerdict[]): void {
  const open = asks.filter(
    (ask) => !ask.answer && (!toolCallId || (ask.toolCallId ?? toolCallId) === toolCallId),
  );
  const latest = open.at(-1);
  const isRepeated = (ask: StoredVerdict) =>
    ask.toolCallId !== undefined && ask.toolCallId === latest!.toolCallId && ask.runId === latest!.runId;
  for (const ask of open.filter((ask) => ask === latest || isRepeated(ask))) {
    ask.answer = {
      approved,
      ...(reason !== undefined && { reason: redactedText(reason, reason.length) }),
      ...(always !== undefined && { always: true }),
    };
  }
}

function storedVerdict(record: Reviewed): StoredVerdict {
  const { type: _type, reviewId: _id, writes: _writes, deed, ...shown } = record;
  return { ...shown, digest: deed } as StoredVerdict;
}
