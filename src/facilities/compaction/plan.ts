/** Decides where to cut. All sizes here are estimated tokens. */
import type { Conversation } from "../../journal/conversation.js";
import { breathe } from "../../support/async.js";
import { sum } from "../../support/data.js";
import { partsOf, withParts, type Message } from "../../transcript/message.js";
import { Pairing, type Call } from "../../transcript/pairing.js";
import { FRAME_TOKENS, TAG_TOKENS } from "../../transcript/summary-message.js";
import { estimateMessage, estimatePart } from "../../transcript/tokens.js";

const MESSAGES_PER_TURN = 2048;
const MIN_SUMMARY_TOKENS = 200;
const MAX_SUMMARY_TOKENS = 4000;
const MAX_WORDS_TOKENS = 20_000;
const MIN_CLIPPED_TOKENS = 48;
const MAX_OPEN_CALLS = 16;

export interface Plan {
  readonly cut: number;
  readonly seen: number;
  readonly rewinds: number;
  /** The messages that the summary is to stand for, from the previous cut on. */
  readonly removed: readonly Message[];
  readonly summaryTokens: number;
  readonly wordsTokens: number;
  readonly clipTokens: number | undefined;
  readonly openCalls: readonly Message[];
}

export interface Sizes {
  readonly target: number;
  readonly keepRecent: number;
  /** How far the view may go over `target` to keep the user's unanswered message whole. */
  readonly ceiling: number;
}

export async function plan(conversation: Conversation, sizes: Sizes): Promise<Plan> {
  const { compaction, base, length: seen } = conversation;
  const rewinds = conversation.rewinds.length;
  const start = compaction?.cut ?? 0;
  const messages = conversation.messages.slice(start - base);
  const costs = conversation.costs.slice(start - base);

  const request = messages.at(-1)?.role === "user" ? costs.at(-1)! : 0;
  const { summaryTokens, wordsTokens, tailRoom } = shareOut(conversation, sizes, request);

  const pairing = new Pairing();
  for (const call of compaction?.openCalls ?? []) pairing.read(call, -1);
  for (let at = 0; at < messages.length; at++) {
    if (at % MESSAGES_PER_TURN === MESSAGES_PER_TURN - 1) await breathe();
    pairing.read(messages[at]!, at);
  }

  const { cut, clipTokens } = chooseTail(
    messages,
    costs,
    pairing.calls,
    Math.min(sizes.keepRecent, tailRoom),
    tailRoom,
  );
  const openCalls = pairing.calls
    .filter((call) => call.at < cut && (!call.answered || call.lastAt >= cut))
    .slice(-MAX_OPEN_CALLS)
    .map(({ parts }) => withParts({ role: "assistant", content: [] }, parts));
  return {
    cut: start + cut,
    seen,
    rewinds,
    removed: messages.slice(0, cut),
    summaryTokens,
    wordsTokens,
    clipTokens,
    openCalls,
  };
}

/** Divides the view among the summary, the user's earlier words and the tail. */
function shareOut({ systemMessages, userWords }: Conversation, { target, ceiling }: Sizes, request: number) {
  const fixed = FRAME_TOKENS + sum(systemMessages, ({ message }) => estimateMessage(message));
  const room = Math.max(0, target - fixed);
  const summaryTokens = Math.min(room * 0.25, MAX_SUMMARY_TOKENS);
  const firstWords = Math.min((userWords[0]?.tokens ?? 0) + TAG_TOKENS, room * 0.5);
  const wordsTokens = Math.min(firstWords + room * 0.15, Math.max(firstWords, MAX_WORDS_TOKENS));
  const tailRoom = room - summaryTokens - wordsTokens;

  const half = (ceiling - fixed - request) / 2;
  if (request <= tailRoom || half < MIN_SUMMARY_TOKENS) return { summaryTokens, wordsTokens, tailRoom };
  return {
    summaryTokens: Math.min(summaryTokens, half),
    wordsTokens: Math.min(wordsTokens, half),
    tailRoom: request,
  };
}

/** The longest tail within `keep`. The last group and pending calls may exceed that, up to `room`. */
function chooseTail(messages: Message[], costs: number[], calls: Call[], keep: number, room: number) {
  const inGroup = groupInteriors(messages, calls);
  const pendingFrom = firstPendingCall(messages, calls);
  let cut = messages.length;
  let tokens = 0;
  for (let at = messages.length - 1; at >= 0; at--) {
    tokens += costs[at]!;
    if (inGroup[at] && at > 0) continue;
    const isLastGroup = cut === messages.length;
    if (tokens <= (isLastGroup || cut > pendingFrom ? room : keep)) cut = at;
    else if (!isLastGroup) break;
    else {
      const clipTokens = clipToFit(messages.slice(at), tokens, room);
      // What cannot be clipped to fit is summarized too, unless the host has yet to answer it.
      return { cut: clipTokens || pendingFrom < messages.length ? at : cut, clipTokens };
    }
  }
  return { cut, clipTokens: undefined };
}

/** Marks each message before which a cut would part a result, or an approval, from its call. */
function groupInteriors(messages: Message[], calls: Call[]): boolean[] {
  let reach = -1;
  let next = 0;
  return messages.map((message, at) => {
    for (let call = calls[next]; call && call.at < at; call = calls[++next]) {
      if (call.at >= 0) reach = Math.max(reach, call.lastAt);
    }
    return at <= reach || message.role === "tool";
  });
}

/** An unanswered call is pending if the conversation has not moved on from its step. */
function firstPendingCall(messages: Message[], calls: Call[]): number {
  let step = messages.length;
  for (const role of ["tool", "assistant"]) while (messages[step - 1]?.role === role) step--;
  return calls.find((call) => call.at >= step && !call.answered)?.at ?? Infinity;
}

/** The largest size for a result at which the group fits. Small results leave their share to large ones. */
function clipToFit(group: Message[], tokens: number, room: number): number | undefined {
  const results = group
    .flatMap((message) => (message.role === "tool" ? partsOf(message) : []))
    .flatMap((part) => (part.type === "tool-result" ? [estimatePart(part)] : []))
    .sort((a, b) => a - b);
  let left = room - (tokens - sum(results, (size) => size));
  for (const [at, size] of results.entries()) {
    const share = Math.floor(left / (results.length - at));
    if (size > share) return share >= MIN_CLIPPED_TOKENS ? share - MIN_CLIPPED_TOKENS / 2 : undefined;
    left -= size;
  }
  return undefined;
}
