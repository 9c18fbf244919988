import { Consent } from "../conversation/consent.js";
import { Conversation } from "../conversation/conversation.js";
import { NO_ROLES, type ToolRoles } from "../conversation/tool-roles.js";
import { messageOf, StoreError } from "../errors.js";
import type { HustleStarted, JournalRecord, LoopOpened, Title } from "./records.js";
import { StandingAsks } from "./standing-asks.js";
import { UsageTotals } from "./usage-totals.js";
import { WrittenFiles } from "./written-files.js";

export interface LoopState {
  readonly opened: LoopOpened;
  /** The names of this loop and of those that spawned it, its own first. */
  readonly lineage: readonly string[];
  readonly conversation: Conversation;
}

export interface FoldOptions {
  /** These two keep in memory what a live session can do without. They make no difference to any view or verdict. */
  readonly wholeHistory?: (loopId: string) => boolean;
  readonly closedLoops?: boolean;
  /** Only reviews depend on it. */
  readonly tools?: ToolRoles;
}

/** The fold over a session's acknowledged records: the same one live and on restore. */
export class SessionState {
  readonly sessionId: string;
  readonly tools: ToolRoles;
  /** How many records have been applied. */
  length = 0;
  loops = new Map<string, LoopState>();
  title: Title | undefined;
  readonly usage = new UsageTotals();
  readonly asks = new StandingAsks();
  readonly files = new WrittenFiles();
  readonly usedApprovals = new Set<string>();
  readonly #unmatched = new Map<string, HustleStarted>();
  readonly #rootIds: string[] = [];
  readonly #options: FoldOptions;

  constructor(sessionId: string, options: FoldOptions = {}) {
    this.sessionId = sessionId;
    this.tools = options.tools ?? NO_ROLES;
    this.#options = options;
  }

  /** One for each root loop. */
  get consents(): Consent[] {
    return this.#rootIds.flatMap((id) => this.loops.get(id)?.conversation.consent ?? []);
  }

  get unmatchedStarts(): HustleStarted[] {
    return [...this.#unmatched.values()];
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
        if (this.#unmatched.has(record.runId)) throw new Error(`run ${record.runId} starts twice`);
        this.#unmatched.set(record.runId, record);
        return;
      case "HustleCompleted":
      case "HustleFailed":
        if (!this.#unmatched.delete(record.runId)) {
          throw new Error(`run ${record.runId} ends twice, or never started`);
        }
        return this.usage.add(record);
      case "LoopOpened":
        return this.#open(record);
      case "LoopClosed":
        this.files.close(record.loopId);
        if (!this.#options.closedLoops) this.loops.delete(record.loopId);
        return;
      case "Messages":
      case "Rewind": {
        const { conversation } = this.#loop(record.loopId);
        this.asks.follow(record, conversation.history.length);
        if (record.type === "Messages") this.files.follow(record, this.tools);
        return conversation.apply(record);
      }
      case "Revision":
      case "SystemEdit":
      case "Answered":
        return this.#loop(record.loopId).conversation.apply(record);
      case "Compaction":
      case "Draft":
      case "Counted":
      case "Paused":
        // Nobody waits for these, so the loop may have closed in the meantime.
        return this.loops.get(record.loopId)?.conversation.apply(record);
      case "Title":
        if (record.by === "user" || !this.title) this.title = record;
        return;
      case "Asked":
        return this.asks.add(record, this.loops.get(record.loopId ?? "")?.conversation.history.length);
      case "Reviewed": {
        const { rootId = record.loopId } = this.#loop(record.loopId).opened;
        return this.files.add(record, rootId, this.#loop(rootId).conversation);
      }
      case "ApprovalUsed":
        this.usedApprovals.add(record.key);
        return;
      default:
        record satisfies never;
        throw new Error("its type is unknown");
    }
  }

  #open(opened: LoopOpened): void {
    const { loopId, name, parentId = "", rootId } = opened;
    const conversation =
      rootId === undefined
        ? new Conversation("user", new Consent(), this.tools)
        : new Conversation("assignment", this.#loop(rootId).conversation.consent, this.tools);
    if (this.#options.wholeHistory?.(loopId)) conversation.history.keepAll();
    const lineage = [...new Set([name, ...(this.loops.get(parentId)?.lineage ?? [])])];
    if (rootId === undefined) this.#rootIds.push(loopId);
    this.loops.set(loopId, { opened, lineage, conversation });
  }

  #loop(loopId: string): LoopState {
    const loop = this.loops.get(loopId);
    if (!loop) throw new Error(`loop ${loopId} is not open`);
    return loop;
  }
}

export function corrupt(sessionId: string, seq: number, problem: string): StoreError {
  return new StoreError(
    "corrupt",
    `The journal of session ${sessionId} is corrupt at record ${seq}: ${problem}`,
  );
}
