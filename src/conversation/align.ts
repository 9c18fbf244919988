/** Finds a host's messages among ours. Both keep their order, and the host may have left any of ours out. */
import { paced } from "../support/async.js";
import { textOf } from "../transcript/message.js";
import { isHeld, isHostsOwn, type Entry } from "./history.js";
import type { HostHistory } from "./host-history.js";
import { isEmpty, isTraffic, mayBeSameMessage } from "./likeness.js";

/** So many messages in a row are no coincidence. */
const CONVINCING_RUN = 3;
const MAX_REWORDED_RUN = 64;

export interface Pair {
  readonly entry: Entry;
  readonly index: number;
}

export interface Alignment {
  readonly pairs: readonly Pair[];
  /** The host's messages from the first that is none of ours. */
  readonly unpaired: readonly number[];
  /** Only the first of those is new. The next are ours again. */
  readonly replacesOne?: boolean;
}

/** `indexes` are the messages of `host` to look for, and `ours` the entries to look among. */
export async function align(
  ours: readonly Entry[],
  host: HostHistory,
  indexes: readonly number[],
  keepsChanging: (position: number) => boolean,
): Promise<Alignment> {
  const pace = paced();
  const pairs: Pair[] = [];
  const matches = (at: number, their: number) => host.is(indexes[their]!, ours[at]!);

  /** "Keep the backup of May 1" is not "Keep the backup of June 1", unless the same reply follows both. */
  function pairsUp(at: number, their: number): boolean {
    if (!matches(at, their)) return false;
    const { message } = ours[at]!;
    const index = indexes[their]!;
    if (message.role !== "user" || host.equals(index, message)) return true;
    if (textOf(message) === textOf(host.message(index))) return true;
    return nextHeld(at + 1) < ours.length && their + 1 < indexes.length && goesOn(at, their);
  }

  function nextHeld(from: number): number {
    let at = from;
    while (at < ours.length && !isHeld(ours[at]!)) at++;
    return at;
  }

  /** Whether the messages after this pair are the same, for a convincing run or up to the last of ours. */
  function goesOn(at: number, their: number): boolean {
    for (let run = 1, next = at; run < CONVINCING_RUN; run++) {
      if (their + run === indexes.length) return nextHeld(next + 1) === ours.length;
      next = next + 1 < ours.length && matches(next + 1, their + run) ? next + 1 : nextHeld(next + 1);
      if (next === ours.length) return true;
      if (!matches(next, their + run)) return false;
    }
    return true;
  }

  /** Whether the host has another message in the place of ours, and ours after it. */
  function isReplaced(at: number, their: number): boolean {
    const isFollowed =
      nextHeld(nextHeld(at + 1) + 1) < ours.length && their + CONVINCING_RUN <= indexes.length;
    return isFollowed && ours[at]!.message.role === host.roleAt(indexes[their]!) && goesOn(at, their);
  }

  /** What the host writes itself may change in any way, and so may what it has changed again and again. */
  function isReworded(at: number, their: number): boolean {
    const { message, position } = ours[at]!;
    const index = indexes[their]!;
    if (message.role === "system") return host.roleAt(index) === "system";
    if (!isHostsOwn(ours[at]!)) {
      return (
        isReplaced(at, their) && (keepsChanging(position) || mayBeSameMessage(message, host.message(index)))
      );
    }
    // Several in a row may change at once.
    for (let run = 0; run < MAX_REWORDED_RUN && areHostsOwn(at + run, their + run); run++) {
      if (isReplaced(at + run, their + run)) return true;
    }
    return false;
  }

  function areHostsOwn(at: number, their: number): boolean {
    const [entry, index] = [ours[at], indexes[their]];
    if (!entry || index === undefined || !isHostsOwn(entry)) return false;
    return entry.message.role === host.roleAt(index) && host.origin(index) === "host";
  }

  /** Looks where the message most likely is, and only then everywhere. */
  async function search(from: number, their: number): Promise<number | undefined> {
    const held = nextHeld(from);
    for (let at = held; at < ours.length; at = nextHeld(at + 1)) {
      if (pairsUp(at, their)) return at;
      if (!isTraffic(ours[at]!.message)) break;
      if (pace.isDue()) await pace.breathe();
    }
    if (held < ours.length && isReworded(held, their)) return held;
    if (from < held && isHostsOwn(ours[from]!) && isReworded(from, their)) return from;
    // What was pruned may be back. Were that not tried first, each such message would cost a pass over all.
    if (from < held && pairs.length > 0 && pairsUp(from, their) && goesOn(from, their)) return from;
    for (const wantsHeld of [true, false]) {
      for (let at = from; at < ours.length; at++) {
        if (isHeld(ours[at]!) === wantsHeld && pairsUp(at, their) && goesOn(at, their)) return at;
        if (pace.isDue()) await pace.breathe();
      }
    }
    return undefined;
  }

  let from = 0;
  for (const [their, index] of indexes.entries()) {
    if (from === ours.length) return { pairs, unpaired: indexes.slice(their) };
    // What the host had let go of is expected only right after another such message.
    const isExpected = isHeld(ours[from]!) || (pairs.length > 0 && !isHeld(pairs.at(-1)!.entry));
    const isNext = isExpected && pairsUp(from, their);
    if (!isNext && isEmpty(host.message(index))) continue;
    const at = isNext ? from : await search(from, their);
    if (at === undefined) {
      return { pairs, unpaired: indexes.slice(their), replacesOne: isReplaced(from, their) };
    }
    pairs.push({ entry: ours[at]!, index });
    from = at + 1;
    if (pace.isDue()) await pace.breathe();
  }
  return { pairs, unpaired: [] };
}
