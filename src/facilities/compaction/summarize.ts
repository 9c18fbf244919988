/**
 * Summarizes a history of any size. Each run reads the summary so far and the next piece, and merges the
 * two. There is one run at a time, so a long compaction takes one place in its lane and queues like any other.
 */
import { AdmissionError } from "../../errors.js";
import { isContextOverflow } from "../../inference/overflow.js";
import { breathe, ignore } from "../../support/async.js";
import { deepFreeze } from "../../support/data.js";
import { estimateText, MAX_CHARACTERS_PER_TOKEN } from "../../transcript/tokens.js";
import { asText, windowOf } from "../facility.js";
import { Pieces, type Size } from "./pieces.js";
import { closingOf, type Commit, type SummaryRequest } from "./summary-request.js";

/** The rest of the summarizer's window is for its reply, and for error in the estimate. */
const INPUT_SHARE = 0.7;
const MIN_PIECE: Size = { tokens: 32, bytes: 128 };
const MAX_HALVINGS = 3;

interface Progress {
  readonly pieces: Pieces;
  /** Of the pieces that have been consumed. */
  summary: string;
}

/** If a run fails, what the earlier ones wrote is journaled, and the next compaction goes on from there. */
export async function summarizeInPieces<Result>(
  request: SummaryRequest,
  commit: Commit<Result>,
): Promise<Result> {
  const { loop, earlier, removed, instructions = "", spent } = request;
  const { draft, speaker } = loop.conversation;
  const pieces = await new Pieces(draft?.mark).load(earlier, removed, speaker);
  const progress = { pieces, summary: "" };
  if (
    draft &&
    draft.length < pieces.length &&
    draft.digest === (await pieces.digest(draft.length, instructions))
  ) {
    pieces.skip(draft.length);
    progress.summary = draft.summary;
    for (const runId of draft.runIds) spent.add({ ok: true, runId, usage: undefined });
  }
  const from = pieces.consumed;
  try {
    return await merge(request, progress, commit);
  } catch (error) {
    const { mark, consumed: length } = pieces;
    if (length === from) throw error;
    const read = { mark, length, digest: await pieces.digest(length, instructions) };
    const written = { summary: progress.summary, runIds: [...spent.completed] };
    await loop.write([deepFreeze({ type: "Draft", loopId: loop.id, ...read, ...written })]).catch(ignore);
    throw error;
  }
}

async function merge<Result>(
  request: SummaryRequest,
  progress: Progress,
  commit: Commit<Result>,
): Promise<Result> {
  const { spec, loop, invoke, signal, maxRuns, notAfter, spent } = request;
  const { pieces } = progress;
  const windowTokens = Math.floor(windowOf(spec, loop) * INPUT_SHARE) - estimateText(spec.systemPrompt.text);
  const opening = `Only lines that start with ${pieces.mark} are headings.\n`;
  // The summary so far must leave most of the next run's input to the next piece.
  const longest = Math.min(windowTokens / 3, spec.limits.inputBytes / 12);
  const closing = `\n${pieces.mark} task\n${closingOf(request, longest)}`;
  let room = without({ tokens: windowTokens, bytes: spec.limits.inputBytes }, opening + closing);
  let halvings = 0;

  const left = pieces.length - pieces.consumed;
  const fewestRuns = left / Math.min(room.tokens * MAX_CHARACTERS_PER_TOKEN, room.bytes);
  for (let runs = 1; ; runs++) {
    const soFar = pieces.summarySection(progress.summary);
    const pieceRoom = without(room, soFar);
    if (pieceRoom.tokens < MIN_PIECE.tokens || pieceRoom.bytes < MIN_PIECE.bytes) {
      throw new AdmissionError(
        "input_too_large",
        "The summarizer's window or limits.inputBytes leaves no room for the history",
      );
    }
    if (Math.max(fewestRuns, runs) > maxRuns) {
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
        spent.add(outcome);
        return outcome.ok && piece.isLast ? { result: commit({ text: outcome.output }) } : outcome;
      },
    });
    if ("result" in step) return step.result;
    if (step.ok) {
      pieces.consume(piece.text);
      progress.summary = step.output;
    } else if (isContextOverflow(step.error) && ++halvings <= MAX_HALVINGS) {
      room = { ...room, tokens: estimateText(soFar) + (estimateText(piece.text) >> 1) };
      if (room.tokens - estimateText(soFar) < MIN_PIECE.tokens) throw step.error;
    } else throw step.error;
    // With a model and a store that answer at once, nothing else here would let the host's timers run.
    if (runs % 8 === 0) await breathe();
  }
}

function without(room: Size, text: string): Size {
  return { tokens: room.tokens - estimateText(text), bytes: room.bytes - Buffer.byteLength(text) };
}

function leavingRoom(summary: string, room: Size): string {
  const left = without(room, summary);
  if (left.tokens >= room.tokens / 4 && left.bytes >= room.bytes / 4) return summary;
  throw new Error("The summary is so long that it leaves no room for the rest of the history");
}
