/** One compaction: plan the cut, summarize what precedes it, and journal the result if it helps. */
import type { Compaction } from "../../conversation/records.js";
import type { Usage } from "../../inference/usage.js";
import { deepFreeze } from "../../support/data.js";
import { requireSpec, type FacilityLoop, type FacilitySession } from "../facility.js";
import type { AgentRequest } from "./agent-request.js";
import { COMPACTION } from "./definition.js";
import { FITS, usualTarget, type CompactionSettings } from "./options.js";
import { plan, type Plan, type Sizes } from "./plan.js";
import { summarizeByRepeating } from "./repeat.js";
import { summarizeInPieces } from "./summarize.js";
import { Spent, type Summary } from "./summary-request.js";

const LEAST_SHARE_OF_TARGET = 0.25;
const MAX_RECENT_TOKENS = 20_000;
/** Carrying the user's words may use up this much of what the summary saves. */
const WORDS_SHARE_OF_SAVING = 0.75;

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
  /** A summary is about to be written. `compactionEnded` always follows. */
  compacting: { loopId: string; tokens: number };
  compactionEnded: { loopId: string; status: CompactResult["status"] | "failed" };
  compacted: Compacted & { loopId: string };
}

export interface CompactionScope {
  readonly session: FacilitySession<CompactionEvents>;
  readonly loop: FacilityLoop;
  readonly options: CompactionSettings;
}

/** What an adapter has seen of the agent. */
export interface Agent {
  lastRequest?: AgentRequest | undefined;
  /** The recall tool's name; null if the agent is known not to have it. */
  recallTool?: string | null;
}

export interface Attempt extends CompactRequest {
  /** After an overflow: whether the open request stays whole whatever the target, or has been refused as it is. */
  readonly request?: "keep" | "drop";
}

export async function compact(
  scope: CompactionScope,
  agent: Agent,
  attempt: Attempt,
  signal?: AbortSignal,
): Promise<CompactResult> {
  const { session, loop, options } = scope;
  const spec = requireSpec(session, COMPACTION, "compactionHustle");
  const { conversation } = loop;
  const { compaction: previous, summary: earlier, view, history } = conversation;
  const { instructions } = attempt;
  const sizes = sizesFor(scope, attempt);
  if (previous?.seen === history.length && view.tokens <= sizes.target && !instructions) {
    return skipped("nothing_to_compact");
  }

  const planned = await plan(conversation, sizes, options);
  const { draft, removed, summaryTokens } = planned;
  const spent = new Spent();
  // The finalizer only starts the write. Were it to wait and time out, a failed compaction could still land.
  const finish = (summary: Summary) => {
    const read = Math.max(summary.read ?? 0, previous?.read ?? 0);
    const recallTool = recallToolOf(agent, previous);
    const facts = { ...(read > draft.cut && { read }), ...(recallTool && { recallTool }) };
    const whole = { ...planned, draft: { ...draft, ...facts } };
    return { committed: commit(scope, whole, sizes.target, summary.text, spent) };
  };
  if (removed.every(({ message }) => message.role === "system")) {
    const keepsLess = (draft.kept?.length ?? 0) < (previous?.kept?.length ?? 0);
    if (!draft.clipTokens && !keepsLess) return skipped("nothing_to_compact");
    return finish({ text: earlier }).committed;
  }

  const request = {
    spec,
    loop,
    invoke: session.invoke,
    earlier,
    removed,
    summaryTokens,
    instructions,
    spent,
    signal,
    maxRuns: options.maxRuns,
    notAfter: performance.now() + options.timeoutMs,
  };
  return announced(scope, async () => {
    const repeated = agent.lastRequest && (await summarizeByRepeating(request, agent.lastRequest, finish));
    return (repeated?.result ?? (await summarizeInPieces(request, finish))).committed;
  });
}

export function recallToolOf({ recallTool }: Agent, previous: Compaction | undefined): string | undefined {
  return recallTool === undefined ? previous?.recallTool : (recallTool ?? undefined);
}

async function announced(
  { session, loop }: CompactionScope,
  work: () => Promise<CompactResult>,
): Promise<CompactResult> {
  session.emit("compacting", { loopId: loop.id, tokens: loop.tokens });
  let result: CompactResult | undefined;
  try {
    return (result = await work());
  } finally {
    session.emit("compactionEnded", { loopId: loop.id, status: result?.status ?? "failed" });
  }
}

function sizesFor({ loop, options }: CompactionScope, { targetTokens, request }: Attempt): Sizes {
  const { meter, contextWindow, conversation } = loop;
  const wanted = targetTokens ?? usualTarget(loop, options);
  const keepsRequest = request === "keep" || targetTokens === undefined;
  // However much a provider has counted beyond our estimate, some room is left, and the open request has its own.
  const target = Math.max(meter.estimateFor(wanted), wanted * LEAST_SHARE_OF_TARGET);
  return {
    target,
    keepRecent:
      options.keepRecentTokens ??
      Math.min(contextWindow / 5, MAX_RECENT_TOKENS, conversation.view.tokens / 4),
    ceiling: keepsRequest ? Math.max(meter.estimateFor(contextWindow * FITS), contextWindow * FITS) : target,
    attachments: keepsRequest ? "keep" : (request ?? "fit"),
  };
}

async function commit(
  { session, loop }: CompactionScope,
  { draft, leastWordsTokens }: Plan,
  target: number,
  summary: string,
  { runIds, usage = {} }: Spent,
): Promise<CompactResult> {
  const { conversation, meter } = loop;
  if (!conversation.admits(draft)) return skipped("transcript_changed");
  const runs = { runIds: [...runIds], summary };
  const bare: Compaction = { type: "Compaction", loopId: loop.id, ...runs, ...draft, wordsTokens: 0 };

  const before = conversation.view.tokens;
  const withoutWords = conversation.preview(bare).tokens;
  // A summary that came out long, or messages that came meanwhile, take room from all but the first and open requests.
  const spare = Math.min(target - withoutWords, (before - withoutWords) * WORDS_SHARE_OF_SAVING);
  const wordsTokens = Math.ceil(Math.min(draft.wordsTokens, Math.max(spare, leastWordsTokens)));
  const record = deepFreeze({ ...bare, wordsTokens });
  const after = conversation.preview(record).tokens;
  if (after >= before) return skipped("summary_not_smaller");

  await loop.write([record]);
  // A rewind that was already on its way to the store makes the fold pass over this record.
  if (!loop.conversation.admits(draft)) return skipped("transcript_changed");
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

export function skipped(reason: SkipReason): CompactResult {
  return { status: "skipped", reason };
}
