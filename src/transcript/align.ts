/** Compares a host's history with the stored one, to find what was edited and what is new. */
import { isObject } from "../support/data.js";
import { partsOf, withParts, type Message, type Part } from "./message.js";
import { snapshotMessage } from "./snapshot.js";

export interface Alignment {
  /** How many stored messages still stand. */
  readonly keep: number;
  /** Where the new messages begin in the host's history. */
  readonly from: number;
  /** System messages among those whose text has changed. */
  readonly edits: readonly { index: number; message: Message }[];
  /** New results that the host merged into tool messages that are already stored. */
  readonly extra?: Message;
}

export function align(stored: readonly Message[], history: readonly unknown[]): Alignment {
  let keep = 0;
  let from = 0;
  const edits: { index: number; message: Message }[] = [];
  while (keep < stored.length && from < history.length) {
    const ours = stored[keep]!;
    if (sameData(ours, history[from])) {
      keep++;
      from++;
      continue;
    }
    const theirs = snapshotMessage(history[from], from).value;
    if (ours.role === "tool" && theirs.role === "tool") {
      const ourRun = toolRun(stored, keep);
      const theirRun = toolRun(history, from).map((message, at) => snapshotMessage(message, from + at).value);
      const extra = subtract(theirRun.flatMap(partsOf), ourRun.flatMap(partsOf));
      if (!extra) break;
      keep += ourRun.length;
      from += theirRun.length;
      if (extra.length > 0) return { keep, from, edits, extra: withParts(theirs, extra) };
    } else if (ours.role === theirs.role && sameParts(significantParts(ours), significantParts(theirs))) {
      keep++;
      from++;
    } else if (ours.role === "system" && theirs.role === "system") {
      edits.push({ index: keep++, message: theirs });
      from++;
    } else if (significantParts(ours).length === 0) keep++;
    else if (significantParts(theirs).length === 0) from++;
    else break;
  }
  return { keep, from, edits };
}

/** Clients merge and reorder neighbouring tool messages, so a run of them is compared as one set of parts. */
function toolRun<T>(messages: readonly T[], start: number): T[] {
  const isTool = (message: unknown) => isObject(message) && message.role === "tool";
  let end = start;
  while (isTool(messages[end])) end++;
  return messages.slice(start, end);
}

/** What is left of `parts` without `known`; nothing if one of `known` is missing. */
function subtract(parts: Part[], known: readonly Part[]): Part[] | undefined {
  for (const part of known) {
    const at = parts.findIndex((other) => samePart(part, other));
    if (at < 0) return undefined;
    parts.splice(at, 1);
  }
  return parts;
}

function significantParts(message: Message): Part[] {
  return partsOf(message).filter((part) => part.type !== "text" || part.text !== "");
}

function sameParts(ours: readonly Part[], theirs: readonly Part[]): boolean {
  return ours.length === theirs.length && ours.every((part, at) => samePart(part, theirs[at]!));
}

/** Cache hints move from message to message, and clients drop flags; neither is an edit. */
function samePart(ours: Part, theirs: Part): boolean {
  const incidental = { providerOptions: undefined, providerExecuted: undefined, isAutomatic: undefined };
  return sameData({ ...ours, ...incidental }, { ...theirs, ...incidental });
}

/** Deep equality in which a field that is undefined counts as absent. `ours` is a snapshot, so it is finite. */
function sameData(ours: unknown, theirs: unknown): boolean {
  if (ours === theirs) return true;
  if (Array.isArray(ours)) {
    if (!Array.isArray(theirs) || ours.length !== theirs.length) return false;
    for (let at = 0; at < ours.length; at++) if (!sameData(ours[at], theirs[at])) return false;
    return true;
  }
  if (!isObject(ours) || !isObject(theirs)) return false;
  if (ours instanceof Uint8Array) return theirs instanceof Uint8Array && Buffer.compare(ours, theirs) === 0;
  if (ours instanceof URL) return theirs instanceof URL && ours.href === theirs.href;
  for (const key in ours) if (!sameData(ours[key], theirs[key])) return false;
  for (const key in theirs) if (theirs[key] !== undefined && !Object.hasOwn(ours, key)) return false;
  return true;
}
