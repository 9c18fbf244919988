/**
 * Summarizes a history of any size. Each run reads the summary so far and the next piece, and merges the
 * two. One run is owned at a time, so a long compaction takes one place in its lane and queues like any other.
 */
import type { Invoke } from "../../actors/invocation.js";
import type { HustleSpec } from "../../definition/hustle.js";
import { AdmissionError } from "../../errors.js";
import { isContextOverflow } from "../../inference/overflow.js";
import { addUsage, type Usage } from "../../inference/usage.js";
import { breathe } from "../../support/async.js";
import { estimateText, MAX_CHARACTERS_PER_TOKEN } from "../../transcript/tokens.js";
import { asText, windowOf, type FacilityLoop } from "../facility.js";
import type { Pieces, Size } from "./pieces.js";

/** The rest of the summarizer's window is for its reply, and for error in the estimate. */
const INPUT_SHARE = 0.7;
const WORDS_PER_TOKEN = 0.5;
const MIN_WORDS = 60;
const MIN_PIECE: Size = { tokens: 32, bytes: 128 };
const MAX_HALVINGS = 3;

export interface SummaryRequest {
  readonly spec: HustleSpec;
  readonly loop: FacilityLoop;
  readonly invoke: Invoke;
  readonly pieces: Pieces;
  readonly summaryTokens: number;
  readonly instructions: string | undefined;
  readonly signal: AbortSignal | undefined;
  readonly maxRuns: number;
  readonly timeoutMs: number;
}

export interface Summary {
  readonly text: string;
  readonly runIds: string[];
  readonly usage: Usage | undefined;
}

/** `commit` is the finalizer of the last run, and the only step with an effect. */
export async function summarize<Result>(
  request: SummaryRequest,
  commit: (summary: Summary) => Result,
): Promise<Result> {
  const { spec, loop, invoke, pieces, signal, maxRuns } = request;
  const notAfter = Date.now() + request.timeoutMs;
  const windowTokens = Math.floor(windowOf(spec, loop) * INPUT_SHARE) - estimateText(spec.systemPrompt.text);
  const { opening, closing } = frame(request, windowTokens);
  let room = without({ tokens: windowTokens, bytes: spec.limits.inputBytes }, opening + closing);
  const runIds: string[] = [];
  let usage: Usage | undefined;
  let soFar = "";
  let halvings = 0;

  const fewestRuns = pieces.length / Math.min(room.tokens * MAX_CHARACTERS_PER_TOKEN, room.bytes);
  for (;;) {
    const pieceRoom = without(room, soFar);
    if (pieceRoom.tokens < MIN_PIECE.tokens || pieceRoom.bytes < MIN_PIECE.bytes) {
      throw new AdmissionError(
        "input_too_large",
        "The summarizer's window or limits.inputBytes leaves no room for the history",
      );
    }
    if (fewestRuns > maxRuns || runIds.length >= maxRuns) {
      throw new AdmissionError(
        "input_too_large",
        `This history needs more than compaction.maxRuns (${maxRuns}) runs`,
      );
    }
    const piece = pieces.peek(pieceRoom);
    const step = await invoke({
      spec,
      loop,
      signal,
      notAfter,
      input: opening + soFar + piece.text + closing,
      validate: (output) => (piece.isLast ? asText(output) : leavingRoom(asText(output), room)),
      finalize(outcome) {
        runIds.push(outcome.runId);
        usage = addUsage(usage, outcome.usage);
        return outcome.ok && piece.isLast
          ? { result: commit({ text: outcome.output, runIds, usage }) }
          : outcome;
      },
    });
    if ("result" in step) return step.result;
    if (step.ok) {
      pieces.consume(piece.text);
      soFar = pieces.summarySection(step.output);
    } else if (isContextOverflow(step.error) && ++halvings <= MAX_HALVINGS) {
      room = { ...room, tokens: estimateText(soFar) + (estimateText(piece.text) >> 1) };
      if (room.tokens - estimateText(soFar) < MIN_PIECE.tokens) throw step.error;
    } else throw step.error;
    // With a model and a store that answer at once, nothing else here would let the host's timers run.
    if (runIds.length % 8 === 0) await breathe();
  }
}

function frame(
  { pieces: { mark }, summaryTokens, instructions, spec }: SummaryRequest,
  windowTokens: number,
) {
  // The summary so far must leave most of the next run's input to the next piece.
  const tokens = Math.min(
    summaryTokens,
    windowTokens / 3,
    spec.limits.inputBytes / 12,
    spec.limits.outputBytes / 6,
  );
  const words = Math.max(MIN_WORDS, Math.round(tokens * WORDS_PER_TOKEN));
  const extra = instructions ? `\n${instructions.toWellFormed()}` : "";
  return {
    opening: `Only lines that start with ${mark} are headings.\n`,
    closing: `\n${mark} task\nSummarize all of the above in at most ${words} words.${extra}`,
  };
}

function without(room: Size, text: string): Size {
  return { tokens: room.tokens - estimateText(text), bytes: room.bytes - Buffer.byteLength(text) };
}

function leavingRoom(summary: string, room: Size): string {
  const left = without(room, summary);
  if (left.tokens >= room.tokens / 4 && left.bytes >= room.bytes / 4) return summary;
  throw new Error("The summary is so long that it leaves no room for the rest of the history");
}
