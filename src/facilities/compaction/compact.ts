/** One compaction: plan the cut, summarize what precedes it, and journal the result if it helps. */
import { requireSpec, type FacilityLoop, type FacilitySession } from "../facility.js";
import type { Usage } from "../../inference/usage.js";
import type { Compaction } from "../../journal/records.js";
import { TAG_TOKENS } from "../../transcript/summary-message.js";
import { COMPACTION } from "./definition.js";
import type { Meter } from "./meter.js";
import { Pieces } from "./pieces.js";
import { plan, type Plan } from "./plan.js";
import { summarize, type Summary } from "./summarize.js";

/** Above this share of the window, a view is taken not to fit. The rest is for error in the count. */
export const FITS = 0.95;
/** A compaction aims this far below the point at which the next is due. */
const TARGET_SHARE = 0.9;
const MAX_RECENT_TOKENS = 20_000;
/** Carrying the user's words may use up this much of what the summary saves. */
const WORDS_SHARE_OF_SAVING = 0.75;

export interface CompactionOptions {
  /** The share of the window at which `context()` compacts. */
  compactAt: number;
  /** By default a fifth of the window, but at most 20,000 tokens and a quarter of the view. */
  keepRecentTokens?: number;
  /** Bounds on one whole compaction, however many pieces it has. */
  timeoutMs: number;
  maxRuns: number;
}

export interface CompactRequest {
  /** Added to the summarizer's task. */
  instructions?: string;
  /** The size to aim for. To reach it, the kept tail may shrink and a huge result may be clipped. */
  targetTokens?: number;
}

export interface Compacted {
  status: "compacted";
  runIds: string[];
  tokensBefore: number;
  tokensAfter: number;
  usage: Usage;
}

export type SkipReason = "nothing_to_compact" | "summary_not_smaller" | "transcript_changed";
export type CompactResult = Compacted | { status: "skipped"; reason: SkipReason };

export interface CompactionEvents {
  compacted: Compacted & { loopId: string };
}

export interface CompactionScope {
  readonly session: FacilitySession<CompactionEvents>;
  readonly loop: FacilityLoop;
  readonly options: CompactionOptions;
  readonly meter: Meter;
}

export async function compact(
  scope: CompactionScope,
  request: CompactRequest,
  signal?: AbortSignal,
): Promise<CompactResult> {
  const { session, loop, options, meter } = scope;
  const spec = requireSpec(session, COMPACTION, "compactionHustle");
  const { conversation, contextWindow } = loop;
  const { compaction: previous, view } = conversation;
  const target = meter.estimateFor(request.targetTokens ?? usualTarget(loop, options));
  if (previous?.seen === conversation.length && view.tokens <= target && !request.instructions) {
    return skipped("nothing_to_compact");
  }

  const keepRecent =
    options.keepRecentTokens ?? Math.min(contextWindow / 5, MAX_RECENT_TOKENS, view.tokens / 4);
  const ceiling = meter.estimateFor(request.targetTokens ?? contextWindow * FITS);
  const planned = await plan(conversation, { target, keepRecent, ceiling });
  const earlier = previous?.summary ?? "";
  const pieces = await new Pieces().load(earlier, planned.removed);
  const finish = (summary: Summary) => ({ committed: commit(scope, planned, target, summary) });

  if (planned.removed.every(({ role }) => role === "system")) {
    if (!planned.clipTokens) return skipped("nothing_to_compact");
    return finish({ text: earlier, runIds: [], usage: undefined }).committed;
  }
  const { summaryTokens } = planned;
  const { instructions } = request;
  const { maxRuns, timeoutMs } = options;
  // The finalizer only starts the write. Were it to wait and time out, a failed compaction could still land.
  const { committed } = await summarize(
    { spec, loop, invoke: session.invoke, pieces, summaryTokens, instructions, signal, maxRuns, timeoutMs },
    finish,
  );
  return committed;
}

async function commit(
  { session, loop, meter }: CompactionScope,
  planned: Plan,
  target: number,
  summary: Summary,
): Promise<CompactResult> {
  const { conversation } = loop;
  if (!conversation.admits(planned)) return skipped("transcript_changed");
  const { cut, seen, rewinds, clipTokens, openCalls } = planned;
  const bare: Compaction = {
    type: "Compaction",
    loopId: loop.id,
    runIds: Object.freeze([...summary.runIds]),
    cut,
    seen,
    rewinds,
    summary: summary.text,
    wordsTokens: 0,
    ...(clipTokens && { clipTokens }),
    ...(openCalls.length > 0 && { openCalls }),
  };

  const before = conversation.view.tokens;
  const withoutWords = conversation.preview(bare).tokens;
  const first = conversation.userWords[0]?.tokens ?? 0;
  // A summary that came out long, or messages that came meanwhile, take room from all but the first message.
  const spare = Math.min(target - withoutWords, (before - withoutWords) * WORDS_SHARE_OF_SAVING);
  const wordsTokens = Math.floor(Math.min(planned.wordsTokens, Math.max(spare, first + TAG_TOKENS)));
  const record = Object.freeze({ ...bare, wordsTokens });
  const after = conversation.preview(record).tokens;
  if (after >= before) return skipped("summary_not_smaller");

  await session.write([record]);
  // A rewind that was already on its way to the store makes the fold pass over this record.
  if (!loop.conversation.admits(planned)) return skipped("transcript_changed");
  const { runIds, usage = {} } = summary;
  const result: Compacted = {
    status: "compacted",
    runIds,
    tokensBefore: meter.count(before),
    tokensAfter: meter.count(after),
    usage,
  };
  session.emit("compacted", { ...result, loopId: loop.id });
  return result;
}

export function usualTarget({ contextWindow }: FacilityLoop, { compactAt }: CompactionOptions): number {
  return contextWindow * compactAt * TARGET_SHARE;
}

export function skipped(reason: SkipReason): CompactResult {
  return { status: "skipped", reason };
}
