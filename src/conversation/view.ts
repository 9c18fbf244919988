/**
 * What the model should see, as a plan over positions:
 *
 *   system messages, [a provider's own summary], our summary, [pinned calls], [the open request's attachments], the rest
 *
 * A view never changes. Applied to the array that a call passed, it gives the host's own objects back.
 */
import { partsOf, type Message, type Part, type ToolCallPart } from "../transcript/message.js";
import { abandonedCalls } from "../transcript/pairing.js";
import { isForOneTurn, onlyProviderSummary, withoutSignedReasoning } from "../transcript/provider-parts.js";
import { withResultsClipped } from "../transcript/shrink.js";
import { estimateMessage, tokensOf } from "../transcript/tokens.js";
import { BRIDGE, closing } from "./additions.js";
import { isHeld, type Entry } from "./history.js";
import { isEmpty } from "./likeness.js";
import { pinnedParts } from "./pins.js";
import type { Compaction, Pin } from "./records.js";
import type { SummaryMessage } from "./summary-message.js";

/** One message of a view, for a host: its own at `index`, as it is or changed, or one that the view adds. */
export type Step =
  | { readonly kind: "keep"; readonly index: number }
  | { readonly kind: "change"; readonly index: number; readonly message: Message }
  | { readonly kind: "add"; readonly message: Message };

/** What a host's array has of a history, once its records are applied. */
export interface Places {
  /** The index of each position. */
  readonly indexes: ReadonlyMap<number, number>;
  /** The positions of which it has only what a view showed. */
  readonly shortened: ReadonlySet<number>;
}

interface Shown {
  readonly message: Message;
  readonly tokens: number;
  /** Absent from what the view adds. */
  readonly entry?: Entry;
}

export interface Sources {
  readonly compaction: Compaction | undefined;
  readonly summary: SummaryMessage | undefined;
  /** The entries before the cut that are system messages, and those that the compaction kept. */
  readonly system: readonly Entry[];
  readonly kept: readonly Entry[];
  /** Each pin with the entries of its call and its result. */
  readonly pinned: readonly { pin: Pin; entries: readonly Entry[] }[];
  readonly rest: readonly Entry[];
  /** Reasoning before this position was written against an older view. */
  readonly reasoningFrom: number;
}

export class View {
  /** Estimated. */
  readonly tokens: number;
  /** What the model's reasoning about this view is bound to. */
  readonly compaction: Compaction | undefined;
  readonly #shown: readonly Shown[];

  constructor(sources: Sources) {
    const { compaction, summary, system, kept } = sources;
    const show = (entry: Entry) => shownAs(entry, shrunk(entry, sources));
    const providerSummaries = kept.filter(({ message }) => message.role === "assistant");
    const attached = kept.filter(({ message }) => message.role !== "assistant");
    const recent = closed(revived(recentIn(sources), compaction?.openCalls ?? []));
    const following = [...attached.filter(isHeld).flatMap(show), ...recent];
    const next = following.find(({ message }) => message.role !== "system");
    this.compaction = compaction;
    this.#shown = [
      ...system.filter((entry) => isHeld(entry) && !isForOneTurn(entry.message)).flatMap(show),
      ...providerSummaries
        .filter(isHeld)
        .flatMap((entry) => shownAs(entry, onlyProviderSummary(entry.message))),
      ...(summary ? [summary, ...pinnedIn(sources), ...bridgeTo(next)] : []),
      ...following,
    ];
    this.tokens = tokensOf(this.#shown);
  }

  /** A new array each time. */
  get messages(): Message[] {
    return this.#shown.map(({ message }) => message);
  }

  /** What the host's array lacks is supplied. */
  planFor({ indexes, shortened }: Places, { needsReplyToResults = false } = {}): Step[] {
    const bridged = (shown: Shown, at: number) =>
      shown.message.role === "tool" ? [shown, ...bridgeTo(this.#shown[at + 1])] : [shown];
    return (needsReplyToResults ? this.#shown.flatMap(bridged) : this.#shown).map(({ entry, message }) => {
      const index = entry && indexes.get(entry.position);
      if (index === undefined) return { kind: "add", message };
      const isAsGiven = message === entry?.message && !shortened.has(entry.position);
      return isAsGiven ? { kind: "keep", index } : { kind: "change", index, message };
    });
  }
}

/** What a view shows of an entry after its cut; nothing if nothing is left. */
export function shrunk(
  { message, position }: Entry,
  { compaction, reasoningFrom }: Pick<Sources, "compaction" | "reasoningFrom">,
): Message | undefined {
  const clipTokens = compaction && position < compaction.seen ? compaction.clipTokens : undefined;
  const clipped = clipTokens ? withResultsClipped(message, clipTokens) : message;
  return position < reasoningFrom ? withoutSignedReasoning(clipped) : clipped;
}

/** A pin goes as a whole when the host prunes its call or its result. */
function pinnedIn({ pinned }: Sources): Shown[] {
  return pinned.flatMap(({ pin, entries }) => {
    const shown = entries.filter(isHeld).flatMap((entry) => {
      const message = pinnedParts(entry.message, pin);
      const clipped = pin.clipTokens ? withResultsClipped(message, pin.clipTokens) : message;
      return partsOf(message).some((part) => "toolCallId" in part)
        ? shownAs(entry, withoutSignedReasoning(clipped))
        : [];
    });
    return shown.length === entries.length ? shown : [];
  });
}

function shownAs(entry: Entry, message: Message | undefined): Shown[] {
  return message ? [measured(entry, message)] : [];
}

function measured(entry: Entry, message: Message): Shown {
  return { entry, message, tokens: message === entry.message ? entry.tokens : estimateMessage(message) };
}

function added(message: Message): Shown {
  return { message, tokens: estimateMessage(message) };
}

function bridgeTo(next: Shown | undefined): Shown[] {
  return next?.message.role === "user" ? [added(BRIDGE)] : [];
}

/** The host's messages after the cut. Hosts keep the empty reply of a call that was stopped, which Gemini and Mistral refuse. */
function recentIn(sources: Sources): Shown[] {
  const recent: Shown[] = [];
  for (const entry of sources.rest) {
    const message = isHeld(entry) ? shrunk(entry, sources) : undefined;
    if (!message) continue;
    const shown = measured(entry, message);
    const last = recent.at(-1)?.message;
    if (last?.role === "assistant" && isEmpty(last)) recent.splice(-1, 1, ...bridgeTo(shown));
    recent.push(shown);
  }
  return recent;
}

/** A result that comes after its call was summarized brings the call back, or no provider would take it. */
function revived(recent: Shown[], openCalls: readonly Message[]): Shown[] {
  if (openCalls.length === 0) return recent;
  const waiting = [...openCalls];
  const callOf = (part: Part) => {
    const at = waiting.findLastIndex((open) => partsOf(open).some((other) => shareId(part, other)));
    const calls = at < 0 ? [] : waiting.splice(at, 1);
    // A new call with the same id takes over whatever follows.
    return part.type === "tool-call" ? [] : calls.map(added);
  };
  return recent.flatMap((shown) => [...partsOf(shown.message).flatMap(callOf), shown]);
}

function shareId(part: Part, other: Part): boolean {
  if ("toolCallId" in part) return "toolCallId" in other && part.toolCallId === other.toolCallId;
  return "approvalId" in part && "approvalId" in other && part.approvalId === other.approvalId;
}

/** Gives each abandoned call a result, after those that its neighbours got. */
function closed(recent: Shown[]): Shown[] {
  const abandoned = new Map<number, ToolCallPart[]>();
  for (const { at, parts } of abandonedCalls(recent.map(({ message }) => message))) {
    let last = at;
    while (recent[last + 1]?.message.role === "tool") last++;
    abandoned.set(last, [...(abandoned.get(last) ?? []), parts[0]]);
  }
  if (abandoned.size === 0) return recent;
  return recent.flatMap((shown, at) => {
    const calls = abandoned.get(at);
    if (!calls) return [shown];
    return [shown, added(closing(calls)), ...(shown.message.role === "tool" ? [] : bridgeTo(recent[at + 1]))];
  });
}
