/**
 * What a host's history means beside ours, as the records that make ours the same.
 *
 *   more                  Messages
 *   an edit               Rewind, Messages
 *   a window              Revision: what is missing has `left`, and its words still restrict
 *   a trimmed copy        Revision: patches, and tool traffic `removed`; summaries stand
 *   our own view          its summary stands for all that it covers, and the rest is read as above
 *   another conversation  Rewind that keeps the words, Messages
 */
import { MESSAGES_PER_TURN, paced } from "../support/async.js";
import { deepFreeze, sameData } from "../support/data.js";
import { partsOf, textOf, type Message } from "../transcript/message.js";
import { isFiller, isSummary } from "./additions.js";
import { align, type Pair } from "./align.js";
import type { Batch } from "./batch.js";
import type { Conversation } from "./conversation.js";
import { isHeld, type Entry, type History } from "./history.js";
import type { HostHistory } from "./host-history.js";
import { isEmpty, isMergedInto, isTraffic } from "./likeness.js";
import { patchesBetween } from "./patch.js";
import { stayingOf } from "./pins.js";
import type { Edit, Move, Revision } from "./records.js";
import { quoted } from "./summary-message.js";
import type { Places } from "./view.js";

type Fate = Omit<Move, "from" | "to">;

const LEFT: Fate = { presence: "left" };

export interface Difference extends Places {
  /** Whether it does more than add messages. */
  readonly changesPast: boolean;
  /** Whether it rewinds messages of ours, and has none in common with us. */
  readonly isUnrelated: boolean;
}

/**
 * Adds the records to `batch`. It needs the whole history in memory. `mayTakeBack` is false for a later step of
 * one call, whose history cannot hold an edit by the user.
 */
export async function diff(
  conversation: Conversation,
  host: HostHistory,
  batch: Batch,
  mayTakeBack: boolean,
): Promise<Difference> {
  const { history } = conversation;
  const pace = paced();
  if (pace.isDue(host.given.length)) await pace.breathe();
  const { covered, own } = handedBack(conversation, host);
  const ours = history
    .slice(0)
    .filter(({ position, message }) => position >= covered || message.role === "system");
  const theirs = [...host.given.keys()].filter((index) => !own.has(index) && !isFiller(host.given[index]));
  if (pace.isDue(theirs.length)) await pace.breathe();
  const { pairs, unpaired, replacesOne } = await align(ours, host, theirs, (position) =>
    conversation.keepsChanging(position),
  );
  const length = Math.max(covered, endOf(pairs.at(-1), history, host));
  if (pace.isDue(length)) await pace.breathe();
  const moves = movesOf(history.slice(covered, length), pairs);
  const indexes = new Map<number, number>();
  const shortened = new Set<number>();
  const edits: Edit[] = [];
  for (const { entry, index } of pairs) {
    indexes.set(entry.position, index);
    if (pace.isDue()) await pace.breathe();
    if (host.equals(index, entry.message)) continue;
    // What a view took out of a message is no change of the host's.
    const given = host.message(index);
    const source = conversation.everShown(entry).find((shown) => isMadeFrom(shown, given)) ?? entry.message;
    if (source !== entry.message) shortened.add(entry.position);
    const patches = patchesBetween(source, given);
    if (patches.length > 0) edits.push({ position: entry.position, patches });
  }
  for (const revision of revisions(batch.loopId, moves, edits)) {
    const binary = revision.edits.some(({ position }) => host.snapshot(indexes.get(position)!).binary);
    batch.push(deepFreeze({ ...revision, ...(binary && { binary }) }));
    if (pace.isDue(revision.edits.length)) await pace.breathe();
  }

  const rewound = history.slice(length);
  const isRelated = covered > 0 || pairs.some(({ entry }) => entry.message.role !== "system");
  if (rewound.length > 0) {
    // A fixed preamble or greeting before each new prompt is no edit.
    const firstAsked = pairs.findIndex(({ entry }) => entry.origin === "user");
    const lastReply = pairs.findLastIndex(({ entry }) => entry.message.role === "assistant");
    const hasReplyInCommon = covered > 0 || (firstAsked >= 0 && lastReply > firstAsked);
    const isByUser =
      mayTakeBack &&
      !moves.some(({ presence, isDeleted }) => presence === "left" || isDeleted) &&
      (unpaired.length === 0 || (hasReplyInCommon && replacesWords(rewound, host, unpaired[0]!)));
    const keepsWords = !isByUser && rewound.some(({ origin }) => origin === "user");
    batch.push({
      type: "Rewind",
      loopId: batch.loopId,
      length,
      ...(keepsWords && { keepsWords }),
      ...(replacesOne && { replacesOne }),
      ...(covered > 0 && { covered }),
    });
    host.rememberOrigins(rewound);
  }
  const changesPast = batch.records.length > 0;
  await batch.addInTurns(host, unpaired);
  for (const [at, index] of unpaired.entries()) {
    indexes.set(length + at, index);
    if (pace.isDue()) await pace.breathe();
  }
  return { indexes, shortened, changesPast, isUnrelated: !isRelated && rewound.length > 0 };
}

/** One record, unless that would take more than a turn of the event loop to fold. */
export function* revisions(
  loopId: string,
  moves: readonly Move[],
  edits: readonly Edit[],
): Generator<Revision> {
  let open = { moves: [] as Move[], edits: [] as Edit[] };
  let size = 0;
  for (const change of [...moves, ...edits]) {
    if ("patches" in change) open.edits.push(change);
    else open.moves.push(change);
    if ((size += "patches" in change ? 1 : change.to - change.from) < MESSAGES_PER_TURN) continue;
    yield { type: "Revision", loopId, ...open };
    [open, size] = [{ moves: [], edits: [] }, 0];
  }
  if (size > 0) yield { type: "Revision", loopId, ...open };
}

/** Whether `theirs` was made from what a view showed. A host may have marked a result since. */
function isMadeFrom(shown: Message, theirs: Message): boolean {
  const outputsOf = (message: Message) => partsOf(message).map((part) => "output" in part && part.output);
  return theirs.role === "tool" ? sameData(outputsOf(shown), outputsOf(theirs)) : sameData(shown, theirs);
}

/** Where our messages end that the host still has. Clients merge a run of tool messages into its first. */
function endOf(last: Pair | undefined, history: History, host: HostHistory): number {
  if (!last) return 0;
  let end = last.entry.position + 1;
  while (end < history.length && isMergedInto(host.message(last.index), history.at(end).message)) end++;
  return end;
}

/** An edit puts one message of the user's in the place of another. */
function replacesWords(rewound: readonly Entry[], host: HostHistory, index: number): boolean {
  return rewound.find(isHeld)?.origin === "user" && host.origin(index) === "user";
}

/** If the history is a view of ours: how many messages its summary stands for, and which of its own stand for those. */
function handedBack(conversation: Conversation, host: HostHistory): { covered: number; own: Set<number> } {
  const { history, compactions } = conversation;
  const at =
    compactions.length === 0 ? -1 : host.given.findIndex((_, index) => host.roleAt(index) === "user");
  const text = at >= 0 && isSummary(host.message(at)) ? textOf(host.message(at)) : "";
  const candidates = compactions.flatMap((compaction) => {
    if (compaction.summary === "" || !text.includes(quoted(compaction))) return [];
    const own = new Set([at]);
    const kept = history.keptBy(compaction);
    if (kept.some(({ message }) => message.role === "assistant") && host.roleAt(at - 1) === "assistant") {
      own.add(at - 1);
    }
    let next = at + 1;
    // A format whose API takes no system message first puts those here.
    while (host.roleAt(next) === "system") next++;
    // Each is expected once, since a later call may have the id and the input of a pinned one.
    const expected = stayingOf(compaction)
      .map((position) => history.at(position))
      .filter(isHeld);
    for (; ; own.add(next++)) {
      if (isFiller(host.given[next])) continue;
      const found = expected.findIndex((entry) => host.is(next, entry));
      if (found < 0) break;
      expected.splice(found, 1);
    }
    const following = history.slice(compaction.cut).find(isHeld);
    return [{ covered: compaction.cut, own, goesOn: following !== undefined && host.is(next, following) }];
  });
  // Two summaries can read the same. Then it is the one whose messages follow.
  return candidates.findLast(({ goesOn }) => goesOn) ?? candidates.at(-1) ?? { covered: 0, own: new Set() };
}

/** What came back into the host's history, and what went missing from it. */
function movesOf(entries: readonly Entry[], pairs: readonly Pair[]): Move[] {
  const moves: Move[] = [];
  const move = ({ position }: Entry, fate: Fate) => {
    const last = moves.at(-1);
    const goesOn =
      last?.to === position && last.presence === fate.presence && last.to - last.from < MESSAGES_PER_TURN;
    moves.push({ from: goesOn ? moves.pop()!.from : position, to: position + 1, ...fate });
  };
  let gap: Entry[] = [];
  let isAtFront = entries[0]?.position === 0;
  let next = 0;
  for (const entry of entries) {
    while (next < pairs.length && pairs[next]!.entry.position < entry.position) next++;
    if (pairs[next]?.entry !== entry) {
      gap.push(entry);
      continue;
    }
    if (gap.length > 0) {
      const fate = isAtFront ? LEFT : fateOf(gap);
      // A view has a bridge in the place of an empty reply, so one that is handed back lacks it.
      const isBridged =
        !isAtFront && gap.every(({ message }) => message.role === "assistant" && isEmpty(message));
      if (!isBridged) for (const gone of gap.filter(isHeld)) move(gone, fate);
      gap = [];
    }
    if (!isHeld(entry)) move(entry, { presence: "held" });
    isAtFront &&= entry.message.role === "system";
  }
  for (const merged of gap.filter(isHeld)) move(merged, { presence: "removed" });
  return moves;
}

/** For a gap between messages that the host still has. A window that spares the first messages leaves one that grows. */
function fateOf(gap: readonly Entry[]): Fate {
  if (gap.filter(isHeld).every(({ message }) => isTraffic(message))) return { presence: "removed" };
  const isOneTurn = isHeld(gap[0]!) && gap.findLast(({ origin }) => origin === "user") === gap[0];
  return isOneTurn ? { presence: "removed", isDeleted: true } : LEFT;
}
