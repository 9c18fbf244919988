/** What the user wrote: the only source of authority, and the one thing that no summary may paraphrase. */
import { attachedText, isSpeech } from "../transcript/attachments.js";
import { partsOf, textOf, type Message } from "../transcript/message.js";
import { estimateText } from "../transcript/tokens.js";
import { isSummary } from "./additions.js";
import { isHeld, type Entry } from "./history.js";

/** "Yes" or "2" means nothing without its question. A longer message mostly speaks for itself. */
export const SHORT_MESSAGE = 60;

export interface Words {
  readonly position: number;
  readonly text: string;
  readonly tokens: number;
}

export interface Said extends Words {
  /** Its place among all that was said and done in its root loop and the subagents. */
  readonly order: number;
  /** What the agent had said last. It explains a "yes", and authorizes nothing. */
  readonly question: string;
  readonly isHeld: boolean;
  /** Words that cannot be read: a summary has taken their place, or they were spoken. */
  readonly hides: "summary" | "speech" | undefined;
  readonly attachments: readonly Attachment[];
}

interface Attachment {
  readonly order: number;
  readonly text: string;
}

/** A permission is easy to lose and a restriction is hard to lose: words that go out of sight still restrict. */
export class Authority {
  /** Rises whenever any of this changes. */
  version = 0;
  /** By position. Each of the user's messages has one, even if it holds no text. */
  readonly #said = new Map<number, Said>();
  /** What went with messages that were rewound, though not by the user. */
  readonly #former = new Map<string, Said>();
  #formerSpeech = 0;
  /** Every view reads these, so they are collected anew only after an edit. */
  #words: Said[] | undefined = [];

  /** The words in the host's history, oldest first. These alone can authorize. */
  get words(): readonly Said[] {
    return (this.#words ??= [...this.#said.values()].filter(isWords));
  }

  /** Words that the host's history no longer has. They restrict, and authorize nothing. */
  get outOfSight(): Said[] {
    const lost = new Map(this.#former);
    for (const said of this.#said.values()) if (!said.isHeld) lost.set(meaningOf(said), said);
    if (lost.size > 0) for (const said of this.words) lost.delete(meaningOf(said));
    return [...lost.values()].filter(({ text }) => text !== "");
  }

  /** How many messages stand for words that cannot be read. */
  get unreadable(): number {
    return this.#formerSpeech + [...this.#said.values()].filter(({ hides }) => hides).length;
  }

  /** The text of files that the user attached, oldest first. It is not the user's words. */
  get attachments(): Attachment[] {
    return [...this.#said.values()].flatMap((said) => (said.isHeld ? said.attachments : []));
  }

  /** Takes a new message of the user's, or a new version of one. */
  note(entry: Entry, context: Pick<Said, "order" | "question">): void {
    const before = this.#said.get(entry.position);
    const said = read(entry, before ?? context);
    this.#said.set(entry.position, said);
    if (before) this.#words = undefined;
    else if (isWords(said)) this.#words?.push(said);
    // A cache mark that moves is no reason to doubt a review that is under way.
    if (before?.text !== said.text || before.isHeld !== said.isHeld) this.version++;
  }

  rewind(length: number, keepsWords: boolean): void {
    for (const [position, said] of this.#said) {
      if (position < length) continue;
      this.#said.delete(position);
      this.#words = undefined;
      this.version++;
      if (!keepsWords) continue;
      this.#former.set(meaningOf(said), { ...said, isHeld: false, attachments: [] });
      if (said.hides === "speech") this.#formerSpeech++;
    }
    if (length > 0 || keepsWords) return;
    this.#former.clear();
    this.#formerSpeech = 0;
    this.version++;
  }
}

function isWords(said: Said): boolean {
  return said.isHeld && said.text !== "";
}

/** One "no" is not another. A longer message is taken to be the same wherever it stands. */
function meaningOf({ text, question }: Said): string {
  return text.length > SHORT_MESSAGE ? text : `${question}\0${text}`;
}

function read(entry: Entry, { order, question }: Pick<Said, "order" | "question">): Said {
  const { position, message } = entry;
  const parts = partsOf(message);
  const hides = hiddenWordsIn(message);
  const text = hides === "summary" ? "" : textOf(message).toWellFormed();
  const attachments = parts.flatMap((part) => attachedText(part) ?? []).map((text) => ({ order, text }));
  return {
    position,
    order,
    question,
    text,
    tokens: estimateText(text),
    isHeld: isHeld(entry),
    hides,
    attachments,
  };
}

function hiddenWordsIn(message: Message): Said["hides"] {
  if (isSummary(message)) return "summary";
  return partsOf(message).some(isSpeech) ? "speech" : undefined;
}

/** Past this many messages that do not fit, older ones are not tried. */
const MAX_MISSES = 16;

/**
 * Chooses among the first `count` of `words`, and keeps their order: the first, which sets the task and its rules, then the newest.
 * `take` is asked for each in turn, and returns it, a clipped form, or nothing.
 */
export function firstAndNewest<Item>(
  words: readonly Item[],
  take: (candidate: Item, isFirstOrLast: boolean) => Item | undefined,
  count = words.length,
): Item[] {
  if (count === 0) return [];
  const first = take(words[0]!, true);
  const chosen: Item[] = [];
  for (let at = count - 1, misses = 0; at > 0 && misses < MAX_MISSES; at--) {
    const taken = take(words[at]!, at === count - 1);
    if (taken === undefined) misses++;
    else chosen.push(taken);
  }
  if (first !== undefined) chosen.push(first);
  return chosen.reverse();
}
