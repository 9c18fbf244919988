/** The one owner of a conversation: a loop's part of the journal, folded. Only `apply` changes it. */
import type { Message } from "../transcript/message.js";
import { noteAnswers } from "./answers.js";
import { Authority } from "./authority.js";
import type { Consent } from "./consent.js";
import { History, isHeld, isHostsOwn, type Entry } from "./history.js";
import { patched } from "./patch.js";
import { stayingOf } from "./pins.js";
import type {
  Compaction,
  ConversationRecord,
  Counted,
  Draft,
  Messages,
  Paused,
  Revision,
  Rewind,
} from "./records.js";
import { SummaryMessage, type Speaker } from "./summary-message.js";
import { NO_ROLES, type ToolRoles } from "./tool-roles.js";
import { Trail } from "./trail.js";
import { shrunk, View } from "./view.js";

interface Applied {
  readonly compaction: Compaction;
  /** Reasoning in messages before this position was written against an older view. */
  reasoningFrom: number;
}

export class Conversation {
  readonly history = new History();
  readonly authority = new Authority();
  readonly trail = new Trail();
  readonly consent: Consent;
  readonly speaker: Speaker;
  readonly tools: ToolRoles;
  counted: Counted | undefined;
  pause: Paused | undefined;
  draft: Draft | undefined;
  /** Rises whenever the view may have changed. */
  version = 0;

  /** For each change that voided summaries, the position from which it did. */
  readonly #rewinds: number[] = [];
  /** The position of each message that the host has replaced in the midst of others. */
  readonly #replaced: number[] = [];
  /** The last is in force. A rewind into its range uncovers the one before. */
  #applied: Applied[] = [];
  #view: { version: number; view: View } | undefined;

  constructor(speaker: Speaker, consent: Consent, tools = NO_ROLES) {
    this.speaker = speaker;
    this.consent = consent;
    this.tools = tools;
  }

  get rewinds(): number {
    return this.#rewinds.length;
  }

  /** Of a root loop: rises whenever its user writes, answers or refuses, or any of that is taken back. */
  get userVersion(): number {
    return this.authority.version + this.consent.version + this.consent.toolAnswers.version;
  }

  /** The same, but for approvals, which are no reason to doubt a review that is under way. */
  get restrictionsVersion(): number {
    return this.authority.version + this.consent.restrictions + this.consent.toolAnswers.version;
  }

  /** Oldest first. The earlier ones are known only while the history is whole. */
  get compactions(): Compaction[] {
    return this.#applied.map(({ compaction }) => compaction);
  }

  get compaction(): Compaction | undefined {
    return this.#inForce?.compaction;
  }

  /** Reasoning in messages before this position was written against an older view. */
  get reasoningFrom(): number {
    return this.#inForce?.reasoningFrom ?? 0;
  }

  /** The summary that the view shows. A host whose window has left all that it stands for is not given it. */
  get summary(): string {
    return this.#summaryOf(this.compaction);
  }

  /** The host's messages after the cut. */
  get recent(): Entry[] {
    return this.history.slice(this.compaction?.cut ?? 0).filter(isHeld);
  }

  get view(): View {
    if (this.#view?.version !== this.version) {
      this.#view = { version: this.version, view: this.#viewWith(this.#inForce) };
    }
    return this.#view.view;
  }

  /** The view of the first `length` messages, for a call that has not seen the rest. */
  viewOf(length: number): View {
    return length === this.history.length ? this.view : this.#viewWith(this.#inForce, length);
  }

  /** The view as it would be after `compaction`. */
  preview(compaction: Compaction): View {
    return this.#viewWith({ compaction, reasoningFrom: this.history.length });
  }

  /** What the view shows of `entry`. */
  shown(entry: Entry): Message | undefined {
    const applied = this.#inForce;
    return applied ? shrunk(entry, applied) : entry.message;
  }

  /** What each compaction has made of `entry`. A host may hand back a view that a later one has replaced. */
  everShown(entry: Entry): Message[] {
    return this.#applied
      .filter(({ compaction }) => compaction.cut <= entry.position)
      .flatMap((applied) => shrunk(entry, applied) ?? []);
  }

  /** Whether the host has changed the message at `position` again and again, as no user does. */
  keepsChanging(position: number): boolean {
    return this.#replaced.indexOf(position) !== this.#replaced.lastIndexOf(position);
  }

  /** Whether a compaction that began earlier still describes this conversation. */
  admits({ cut, read = cut, rewinds }: Pick<Compaction, "cut" | "read" | "rewinds">): boolean {
    return this.#rewinds.slice(rewinds).every((position) => position >= read);
  }

  apply(record: ConversationRecord): void {
    if (needsWholeHistory(record)) this.history.keepAll();
    switch (record.type) {
      case "Messages":
        return this.#append(record);
      case "Rewind":
        return this.#rewind(record);
      case "Revision":
        return this.#revise(record);
      case "SystemEdit":
        this.history.revise(record.index, { message: record.message });
        this.version++;
        return;
      case "Compaction":
        return this.#compact(record);
      case "Draft":
        this.draft = record;
        return;
      case "Counted":
        this.counted = record;
        return;
      case "Paused":
        this.pause = record;
        return;
      case "Answered":
        return this.consent.add({ ...record, order: this.consent.nextOrder() });
    }
  }

  get #inForce(): Applied | undefined {
    return this.#applied.at(-1);
  }

  #append({ loopId, messages, origin, outdatedView }: Messages): void {
    for (const message of messages) {
      const entry = this.history.add(message, message.role === "user" ? (origin ?? "user") : "host");
      this.#noteWords(entry);
      this.trail.add(entry, this.consent.nextOrder);
      noteAnswers(this, loopId, entry, true);
    }
    const applied = this.#inForce;
    if (outdatedView && applied) applied.reasoningFrom = this.history.length;
    this.version++;
  }

  #rewind({ loopId, length, keepsWords, covered, replacesOne }: Rewind): void {
    if (replacesOne) this.#replaced.push(length);
    this.history.truncate(length);
    this.authority.rewind(length, keepsWords === true);
    this.consent.rewind(loopId, length);
    if (length === 0 && !keepsWords && this.speaker === "user") this.consent.toolAnswers.clear();
    else this.consent.toolAnswers.leave(loopId, length);
    this.trail.rewind(this.history.slice(0));
    this.#voidSummariesOf(length, covered);
    const applied = this.#inForce;
    if (applied) applied.reasoningFrom = Math.min(applied.reasoningFrom, length);
    this.version++;
  }

  #revise({ loopId, moves, edits }: Revision): void {
    for (const { from, to, presence, isDeleted } of moves) {
      for (let at = from; at < to; at++) this.#noteWords(this.history.revise(at, { presence }));
      if (presence !== "held") this.consent.toolAnswers.leave(loopId, from, to);
      if (presence !== "held" && !isDeleted) continue;
      // No summarizer may have read a message that was away. The host's own come and go too often to count.
      const first = this.history.slice(from, to).find((entry) => !isHostsOwn(entry));
      if (first) this.#voidSummariesOf(first.position);
    }
    for (const { position, patches } of edits) {
      const entry = this.history.revise(position, {
        message: patched(this.history.at(position).message, patches),
      });
      this.#noteWords(entry);
      this.trail.revise(entry);
      noteAnswers(this, loopId, entry, false);
    }
    this.version++;
  }

  #compact(compaction: Compaction): void {
    if (!this.admits(compaction)) return;
    const { cut } = compaction;
    if (!(cut >= 0 && cut <= this.history.length)) {
      throw new Error("a summary stands for messages that are not there");
    }
    if (this.history.forgetBefore(cut, stayingOf(compaction))) this.#applied = [];
    this.#applied.push({ compaction, reasoningFrom: this.history.length });
    this.pause = this.draft = undefined;
    this.version++;
  }

  #voidSummariesOf(position: number, covered = 0): void {
    this.#rewinds.push(position);
    this.#applied = this.#applied.filter(
      ({ compaction: { cut, read = cut } }) => (cut <= covered ? cut : read) <= position,
    );
  }

  /** A subagent's first prompt is its assignment, whoever is said to have written it. */
  #noteWords(entry: Entry): void {
    if (entry.message.role !== "user") return;
    const isAssignment =
      this.speaker === "assignment" && (this.authority.words[0] ?? entry).position === entry.position;
    if (entry.origin !== "user" && !isAssignment) return;
    this.authority.note(entry, { order: this.consent.nextOrder(), question: this.trail.lastText });
  }

  #summaryOf(compaction: Compaction | undefined): string {
    return compaction && this.history.holdsAnyBefore(compaction.cut) ? compaction.summary : "";
  }

  #viewWith(applied: Applied | undefined, length?: number): View {
    const { compaction, reasoningFrom = 0 } = applied ?? {};
    const cut = compaction?.cut ?? 0;
    return new View({
      compaction,
      reasoningFrom,
      summary: this.#summaryOf(compaction)
        ? new SummaryMessage(compaction!, this.authority.words, this.speaker)
        : undefined,
      system: this.history.systemBefore(cut),
      kept: this.history.keptBy(compaction),
      pinned: (compaction?.pins ?? []).map((pin) => ({
        pin,
        entries: [this.history.at(pin.callAt), this.history.holderOf(pin.resultAt)],
      })),
      rest: this.history.slice(cut, length),
    });
  }
}

/** Whether a record comes from a host that owns the history, and so may reach back into what was summarized. */
export function needsWholeHistory(record: { readonly type: string; readonly synced?: true }): boolean {
  return record.synced ?? ["Rewind", "Revision", "SystemEdit"].includes(record.type);
}
