/** The records that give a new loop the start of a conversation. */
import { deepFreeze } from "../support/data.js";
import type { Message } from "../transcript/message.js";
import { clipData } from "../transcript/text.js";
import { Batch } from "./batch.js";
import type { Conversation } from "./conversation.js";
import { revisions } from "./diff.js";
import { isHeld } from "./history.js";
import { HostHistory } from "./host-history.js";
import type { Answered, ConversationRecord } from "./records.js";

const MAX_INPUT_LENGTH = 16_000;

/**
 * The copy is what a rewind to `length` would leave: those messages at their positions, the summaries that stand
 * for no others, and every restriction. It rewinds `source` to find that out, so give it a whole fold of your own.
 */
export async function recordsOfStart(
  source: Conversation,
  length: number,
  { sourceId, loopId }: { sourceId: string; loopId: string },
): Promise<ConversationRecord[]> {
  const refusals = standingRefusals(source, loopId);
  // A rewind to nothing would clear the words that are out of sight, though they came before the first message.
  const beforeAll = lostWords(source, sourceId);
  if (length < source.history.length) source.apply({ type: "Rewind", loopId: sourceId, length });
  const entries = source.history.slice(0);
  const host = new HostHistory(
    entries.map(({ message }) => message),
    (_, position) => entries[position]!.origin,
  );
  const positions = [...entries.keys()];
  const batch = new Batch({ loopId });

  // Words that are out of sight get there in the copy as they did here: by a rewind that keeps them.
  const lost = length === 0 ? beforeAll : lostWords(source, sourceId);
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

/** With the question that each answers. A subagent is not copied, so what the user told one counts among them. */
function lostWords({ authority, consent }: Conversation, sourceId: string): Message[] {
  const answers = consent.toolAnswers.all
    .filter(({ isHeld, loopId }) => !isHeld || loopId !== sourceId)
    .map(({ question, text }) => ({ question: JSON.stringify(question ?? ""), text }));
  return [...authority.outOfSight, ...answers].flatMap(({ question, text }) => [
    ...(question ? [{ role: "assistant", content: question } as const] : []),
    { role: "user", content: text } as const,
  ]);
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
      // A record of this type holds no bytes, and needs no more than the reviewer is shown.
      input: JSON.parse(JSON.stringify(clipData(input, MAX_INPUT_LENGTH))) as unknown,
      approved: false,
      ...(toolCallId !== undefined && { toolCallId }),
      ...(reason !== undefined && { reason }),
    }));
}
