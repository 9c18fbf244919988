import { messageOf, StoreError } from "../errors.js";
import { Conversation } from "./conversation.js";
import type { Asked, HustleStarted, JournalRecord, LoopOpened, Title } from "./records.js";
import { UsageTotals } from "./usage-totals.js";

export interface LoopState {
  readonly opened: LoopOpened;
  conversation: Conversation;
}

/** The fold over a session's acknowledged records: the same one live and on restore. */
export class SessionState {
  readonly sessionId: string;
  /** How many records have been applied. */
  length = 0;
  readonly loops = new Map<string, LoopState>();
  title: Title | undefined;
  // An idle session is kept small by making these on first use.
  usage: UsageTotals | undefined;
  asked: Map<string, Asked["verdict"]> | undefined;
  #unmatched: Map<string, HustleStarted> | undefined;
  readonly #keepsHistory: boolean;

  constructor(sessionId: string, keepsHistory = false) {
    this.sessionId = sessionId;
    this.#keepsHistory = keepsHistory;
  }

  get unmatchedStarts(): HustleStarted[] {
    return [...(this.#unmatched?.values() ?? [])];
  }

  apply(record: JournalRecord): void {
    try {
      this.#fold(record);
    } catch (error) {
      throw corrupt(this.sessionId, this.length, messageOf(error));
    }
    this.length++;
  }

  #fold(record: JournalRecord): void {
    switch (record.type) {
      case "HustleStarted":
        if (this.#unmatched?.has(record.runId)) throw new Error(`run ${record.runId} starts twice`);
        (this.#unmatched ??= new Map()).set(record.runId, record);
        return;
      case "HustleCompleted":
      case "HustleFailed":
        if (!this.#unmatched?.delete(record.runId)) {
          throw new Error(`run ${record.runId} ends twice, or never started`);
        }
        return (this.usage ??= new UsageTotals()).add(record);
      case "LoopOpened":
        this.loops.set(record.loopId, { opened: record, conversation: new Conversation(this.#keepsHistory) });
        return;
      case "LoopClosed":
        if (!this.#keepsHistory) this.loops.delete(record.loopId);
        return;
      case "Messages":
        return this.#conversation(record.loopId).append(record);
      case "Rewind":
        return this.#conversation(record.loopId).rewind(record.length);
      case "SystemEdit":
        return this.#conversation(record.loopId).editSystem(record);
      case "Compaction":
        // The loop may have closed while its summary was being written.
        return this.loops.get(record.loopId)?.conversation.compact(record);
      case "Title":
        if (record.by === "user" || !this.title) this.title = record;
        return;
      case "Asked":
        (this.asked ??= new Map()).set(record.key, record.verdict);
        return;
      default:
        record satisfies never;
        throw new Error("its type is unknown");
    }
  }

  #conversation(loopId: string): Conversation {
    const loop = this.loops.get(loopId);
    if (!loop) throw new Error(`loop ${loopId} is not open`);
    return loop.conversation;
  }
}

export function corrupt(sessionId: string, seq: number, problem: string): StoreError {
  return new StoreError(
    "corrupt",
    `The journal of session ${sessionId} is corrupt at record ${seq}: ${problem}`,
  );
}
