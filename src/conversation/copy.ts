/** The records that give a new loop the start of a conversation. */
import { deepFreeze } from "../support/data.js";
import { Batch } from "./batch.js";
import type { Conversation } from "./conversation.js";
import { revisions } from "./diff.js";
import { isHeld } from "./history.js";
import { HostHistory } from "./host-history.js";
import type { Answered, ConversationRecord } from "./records.js";

/**
 * The copy is what a rewind to `length` would leave: those messages at their positions, the summaries that stand
 * for no others, and every restriction. It rewinds `source` to find that out, so give it a whole fold of your own.
 */
export async function recordsOfStart(
  source: Conversation,
  length: number,
  loopId: string,
): Promise<ConversationRecord[]> {
  const refusals = standingRefusals(source, loopId);
  // A rewind to nothing would clear the words that are out of sight, though they came before the first message.
  const beforeAll = source.authority.outOfSight;
  if (length < source.history.length) source.apply({ type: "Rewind", loopId, length });
  const entries = source.history.slice(0);
  const host = new HostHistory(
    entries.map(({ message }) => message),
    (_, position) => entries[position]!.origin,
  );
  const positions = [...entries.keys()];
  const batch = new Batch({ loopId });

  // Words that are out of sight get there in the copy as they did here: by a rewind that keeps them.
  const outOfSight = length === 0 ? beforeAll : source.authority.outOfSight;
  const lost = outOfSight.map((content) => ({ role: "user", content }));
  await batch.addInTurns(new HostHistory(lost, () => "user"), lost.keys());
  const rewinds = lost.length > 0 ? 1 : 0;
  if (rewinds > 0) batch.push({ type: "Rewind", loopId, length: 0, keepsWords: true });

  // Reasoning that was written after the last compaction stays valid only if it follows that here too.
  await batch.addInTurns(host, positions.slice(0, source.reasoningFrom));
  for (const compaction of source.compactions) batch.push(deepFreeze({ ...compaction, loopId, rewinds }));
  await batch.addInTurns(host, positions.slice(source.reasoningFrom));

  const moves = entries
    .filter((entry) => !isHeld(entry))
    .map(({ position, presence }) => ({ from: position, to: position + 1, presence }));
  for (const revision of revisions(loopId, moves, [])) batch.push(deepFreeze(revision));
  return [...batch.records, ...refusals];
}

/** They come last, so that no approval among the messages lifts one. */
function standingRefusals({ consent }: Conversation, loopId: string): Answered[] {
  return consent.answers
    .filter((answer) => !answer.approved && consent.standingRefusal(answer.deed) === answer)
    .map(({ toolName, toolCallId, deed, input, reason }) => ({
      type: "Answered",
      loopId,
      toolName,
      deed,
      input,
      approved: false,
      ...(toolCallId !== undefined && { toolCallId }),
      ...(reason !== undefined && { reason }),
    }));
}
