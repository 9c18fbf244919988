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
  const { info, journal } = await requireSession(store, id, owner);
  // An answer may stand only in the messages, so it takes the fold to find them all.
  const state = new SessionState(id, { wholeHistory: () => true });
  const byReview = new Map<string, StoredVerdict>();
  const asks = new OpenAsks();
  const heard = new Map<object, number>();
  for await (const record of readRecords(journal, id, 0, info.length)) {
    state.apply(record);
    if (record.type === "Reviewed") {
      const verdict = storedVerdict(record);
      byReview.set(record.reviewId, verdict);
      if (record.decision === "ask") asks.add(verdict);
    }
    for (const consent of state.consents) {
      const answers = consent.answersFrom(heard.get(consent) ?? 0);
      heard.set(consent, (heard.get(consent) ?? 0) + answers.length);
      for (const answer of answers) {
        if (!answer.isAutomatic) asks.attach(answer);
      }
    }
  }
  yield* byReview.values();
}

interface Ask {
  readonly order: number;
  readonly verdict: StoredVerdict;
}

/** Each ask is listed under its deed, its call and its run, so that no answer has to search. */
class OpenAsks {
  readonly #lists = new Map<string, Ask[]>();
  #count = 0;

  add(verdict: StoredVerdict): void {
    const { digest, toolCallId, runId } = verdict;
    const ask = { order: this.#count++, verdict };
    for (const key of [[digest], [digest, toolCallId], [digest, toolCallId, runId]]) {
      this.#list(key).push(ask);
    }
  }

  /** To the latest ask about that call, and to those that it only repeated. */
  attach({ deed, toolCallId, approved, reason, always }: Answer): void {
    const keys = toolCallId ? [toolCallId, undefined].map((id) => [deed, id]) : [[deed]];
    const [latest] = keys
      .flatMap((key) => this.#latest(key) ?? [])
      .sort((one, other) => other.order - one.order);
    if (!latest) return;
    const { toolCallId: id, runId } = latest.verdict;
    for (const { verdict } of id === undefined ? [latest] : this.#list([deed, id, runId]).splice(0)) {
      verdict.answer = {
        approved,
        ...(reason !== undefined && { reason: redactedText(reason, reason.length) }),
        ...(always !== undefined && { always: true }),
      };
    }
  }

  #latest(key: unknown[]): Ask | undefined {
    const asks = this.#list(key);
    while (asks.at(-1)?.verdict.answer) asks.pop();
    return asks.at(-1);
  }

  #list(parts: unknown[]): Ask[] {
    const key = JSON.stringify(parts);
    if (!this.#lists.has(key)) this.#lists.set(key, []);
    return this.#lists.get(key)!;
  }
}

function storedVerdict(record: Reviewed): StoredVerdict {
  const { type: _type, reviewId: _id, writes: _writes, fills: _fills, deed, ...shown } = record;
  return { ...shown, digest: deed } as StoredVerdict;
}
