/** Decides where to cut. All sizes here are estimated tokens. */
import type { Conversation } from "../../conversation/conversation.js";
import type { Entry } from "../../conversation/history.js";
import type { Compaction } from "../../conversation/records.js";
import { FRAME_TOKENS, TAG_TOKENS } from "../../conversation/summary-message.js";
import { paced } from "../../support/async.js";
import { partsOf, withParts } from "../../transcript/message.js";
import { Pairing } from "../../transcript/pairing.js";
import { isProviderSummary } from "../../transcript/provider-parts.js";
import { tokensOf } from "../../transcript/tokens.js";
import { doneAmong } from "./done.js";
import { fileToolsOf, listFiles } from "./files.js";
import { hasAttachment, openRequest, type OpenRequest } from "./open-request.js";
import type { Keeps } from "./options.js";
import { choosePins } from "./pins.js";
import { chooseTail } from "./tail.js";

const MIN_SUMMARY_TOKENS = 200;
const MAX_SUMMARY_TOKENS = 4000;
const MAX_WORDS_TOKENS = 20_000;
const MAX_OPEN_CALLS = 16;
const PINS_SHARE = 0.25;
const FILES_SHARE = 0.05;
const MAX_FILES_TOKENS = 2000;

export interface Plan {
  /** What the record will say, but for the summary. Its `wordsTokens` may yet shrink to `leastWordsTokens`. */
  readonly draft: Omit<Compaction, "type" | "loopId" | "runIds" | "summary">;
  readonly leastWordsTokens: number;
  /** The messages that the summary is to stand for, from the previous cut on. */
  readonly removed: readonly Entry[];
  readonly summaryTokens: number;
}

export interface Sizes {
  readonly target: number;
  readonly keepRecent: number;
  /** How far the view may go over `target` to keep the open request whole. */
  readonly ceiling: number;
  /** Whether that request's attachments stay: whatever their size, if they fit `ceiling`, or not at all. */
  readonly attachments: "keep" | "fit" | "drop";
}

export async function plan(conversation: Conversation, sizes: Sizes, keeps: Keeps): Promise<Plan> {
  const { compaction, recent, rewinds, history } = conversation;
  const seen = history.length;
  const earlierKept = history.keptBy(compaction);
  const request = openRequest(conversation);

  const pairing = new Pairing();
  const pace = paced();
  for (const call of compaction?.openCalls ?? []) pairing.read(call, -1);
  for (const [at, { message }] of recent.entries()) {
    pairing.read(message, at);
    if (pace.isDue()) await pace.breathe();
  }

  // Room is set aside as if all were summarized, since the cut depends on what is left.
  const done = doneAmong(recent, pairing.calls, [...keeps.pin, ...fileToolsOf(keeps.tools)]);
  if (pace.isDue(done.length)) await pace.breathe();
  const pinned = choosePins(history, compaction?.pins ?? [], done, keeps.pin, sizes.target * PINS_SHARE);
  const filesRoom = Math.min(sizes.target * FILES_SHARE, MAX_FILES_TOKENS);
  const filesBefore = (position: number) =>
    listFiles(
      compaction?.files,
      done.filter(({ callAt }) => callAt < position),
      keeps.tools,
      filesRoom,
    );
  const shares = shareOut(conversation, sizes, request, pinned.tokens + filesBefore(seen).tokens);

  if (pace.isDue(done.length)) await pace.breathe();
  const { from, clipTokens } = chooseTail(recent, pairing.calls, shares.keep, shares.tailRoom);
  const cut = recent[from]?.position ?? seen;
  const removed = recent.slice(0, from);
  const providerSummary = [...earlierKept, ...removed].findLast(({ message }) =>
    partsOf(message).some(isProviderSummary),
  );
  const kept = [...(providerSummary ? [providerSummary] : []), ...shares.attached]
    .map(({ position }) => position)
    .filter((position) => position < cut);
  const openCalls = pairing.calls
    .filter((call) => call.at < from && (!call.answered || call.lastAt >= from))
    .slice(-MAX_OPEN_CALLS)
    .map(({ parts }) => withParts({ role: "assistant", content: [] }, parts));
  const pins = pinned.pins.filter(({ resultAt }) => resultAt < cut);
  const { files } = filesBefore(cut);
  const words = request?.words;
  const hasOpenRequest = words !== undefined && words.position < cut && !kept.includes(words.position);
  const draft = {
    cut,
    seen,
    rewinds,
    wordsTokens: shares.wordsTokens,
    ...(hasOpenRequest && { hasOpenRequest }),
    ...(kept.length > 0 && { kept }),
    ...(clipTokens && { clipTokens }),
    ...(openCalls.length > 0 && { openCalls }),
    ...(pins.length > 0 && { pins }),
    ...(files && { files }),
  };
  return { draft, removed, summaryTokens: shares.summaryTokens, leastWordsTokens: shares.leastWordsTokens };
}

/** Divides the view among the summary, the user's words and the tail. The open request is served first. */
function shareOut(
  { history, authority }: Conversation,
  sizes: Sizes,
  request: OpenRequest | undefined,
  setAside: number,
) {
  const { target, ceiling, attachments } = sizes;
  const { entries = [], isUnanswered = false, words: latest } = request ?? {};
  const system = FRAME_TOKENS + setAside + tokensOf(history.systemBefore(history.length));
  const requestTokens = tokensOf(entries);
  const isAttached = entries.some(hasAttachment);
  const fits = ceiling - system - requestTokens >= 2 * MIN_SUMMARY_TOKENS;
  const staysWhole = isAttached && attachments !== "fit" ? attachments === "keep" : fits;
  const attached = staysWhole ? entries.filter(hasAttachment) : [];

  const room = Math.max(0, target - system - (isUnanswered ? 0 : tokensOf(attached)));
  const summaryTokens = Math.min(room * 0.25, MAX_SUMMARY_TOKENS);
  const first = authority.words[0];
  const isCarried = latest && latest.position !== first?.position && !(staysWhole && isUnanswered);
  const latestTokens = isCarried ? Math.min(latest.tokens + TAG_TOKENS, room * 0.6) : 0;
  const firstTokens = Math.min((first?.tokens ?? 0) + TAG_TOKENS, Math.max(0, room * 0.5 - latestTokens));
  const leastWordsTokens = latestTokens + firstTokens;
  const wordsTokens = Math.min(leastWordsTokens + room * 0.15, Math.max(leastWordsTokens, MAX_WORDS_TOKENS));
  const tailRoom = Math.max(0, room - summaryTokens - wordsTokens);
  const shares = { attached, summaryTokens, wordsTokens, leastWordsTokens, tailRoom };

  if (!isUnanswered) return { ...shares, keep: Math.min(sizes.keepRecent, tailRoom) };
  if (!staysWhole) return { ...shares, keep: 0, tailRoom: isAttached ? 0 : tailRoom };
  const keep = Math.max(Math.min(sizes.keepRecent, tailRoom), requestTokens);
  if (requestTokens <= tailRoom) return { ...shares, keep };
  const half = Math.max(MIN_SUMMARY_TOKENS, (ceiling - system - requestTokens) / 2);
  return {
    ...shares,
    keep,
    tailRoom: requestTokens,
    summaryTokens: Math.min(summaryTokens, half),
    wordsTokens: Math.min(wordsTokens, half),
  };
}
