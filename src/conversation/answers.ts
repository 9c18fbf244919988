/** Finds what a person answered in a tool message: an approval, a refusal, or the result of an "answer" tool. */
import { partsOf, type Message, type Part, type ToolCallPart } from "../transcript/message.js";
import { answerTo, type Consent, type Reading } from "./consent.js";
import type { Entry, History } from "./history.js";
import type { Compaction } from "./records.js";
import { NO_ROLES, type ToolRoles } from "./tool-roles.js";
import type { Trail } from "./trail.js";

/** How many messages back the call is looked for that an approval or a refusal answers. */
const ANSWER_REACH = 256;

/** The parts of a conversation that this draws on. */
interface Context {
  readonly history: History;
  readonly compaction: Compaction | undefined;
  readonly trail: Trail;
  readonly consent: Consent;
  readonly tools: ToolRoles;
}

/** Tells the conversation's consent of each answer in the entry. */
export function noteAnswers(
  context: Context,
  loopId: string,
  { message, position }: Entry,
  isNewMessage: boolean,
): void {
  const { consent, tools } = context;
  const answers = message.role === "tool" ? partsOf(message).filter((part) => mayAnswer(context, part)) : [];
  if (answers.length === 0) return;
  const earlier = messagesUpTo(context, position);
  for (const part of answers) {
    const place = { loopId, position, order: consent.nextOrder() };
    const reading = isAnswer(part) && readAnswer(part, earlier);
    if (reading) consent.read({ ...reading, ...place }, isNewMessage);
    if (part.type !== "tool-result") continue;
    const call = callOf(part.toolCallId, earlier);
    if (tools.givesAnswer((call ?? part).toolName)) {
      consent.toolAnswers.note(part, { ...place, question: call?.input });
    }
  }
}

/** It looks no further back than every fold of this journal can, whatever that fold has in memory. */
function messagesUpTo({ history, compaction }: Context, position: number): Message[] {
  const { cut = 0, openCalls = [] } = compaction && position >= compaction.cut ? compaction : {};
  const near = history.slice(Math.max(cut, position - ANSWER_REACH), position + 1);
  return [...openCalls, ...near.map(({ message }) => message)];
}

/** Some formats do not name the tool in its result. */
function mayAnswer({ trail, tools }: Context, part: Part): boolean {
  if (isAnswer(part)) return true;
  if (part.type !== "tool-result" || tools === NO_ROLES) return false;
  if (tools.givesAnswer(part.toolName)) return true;
  const made = trail.calls.findLast(({ call }) => call.toolCallId === part.toolCallId);
  return made ? tools.givesAnswer(made.call.toolName) : !part.toolName;
}

function isAnswer(part: Part): boolean {
  return (
    part.type === "tool-approval-response" ||
    (part.type === "tool-result" && part.output.type === "execution-denied")
  );
}

function callOf(toolCallId: string, earlier: readonly Message[]): ToolCallPart | undefined {
  const isIt = (part: Part): part is ToolCallPart =>
    part.type === "tool-call" && part.toolCallId === toolCallId;
  const message = earlier.findLast((message) => partsOf(message).some(isIt));
  return message && partsOf(message).findLast(isIt);
}

/** The answer that `part` gives to a call in `earlier`; nothing if its call is not there or another part gives it. */
function readAnswer(
  part: Part,
  earlier: readonly Message[],
): Omit<Reading, "loopId" | "position" | "order"> | undefined {
  const parts = earlier.flatMap(partsOf);
  const asksFor = (other: Part) =>
    other.type === "tool-approval-request" &&
    (part.type === "tool-approval-response"
      ? other.approvalId === part.approvalId
      : "toolCallId" in part && other.toolCallId === part.toolCallId);
  const askedAt = parts.findLastIndex(asksFor);
  const asked = parts[askedAt]?.type === "tool-approval-request" ? parts[askedAt] : undefined;
  const id = "toolCallId" in part ? part.toolCallId : asked?.toolCallId;
  const calledAt = parts.findLastIndex(
    (other, at) =>
      other.type === "tool-call" && other.toolCallId === id && ("toolCallId" in part || at < askedAt),
  );
  const call = parts[calledAt] as ToolCallPart | undefined;
  if (!call) return undefined;

  const request = askedAt > calledAt ? asked : undefined;
  const isAutomatic = request?.isAutomatic === true;
  let answer;
  if (part.type === "tool-approval-response") answer = answerTo(call, part);
  else if (part.type === "tool-result" && part.output.type === "execution-denied") {
    const isEcho = parts
      .slice(calledAt)
      .some((other) => other.type === "tool-approval-response" && other.approvalId === request?.approvalId);
    if (!isEcho) answer = answerTo(call, { approved: false, reason: part.output.reason });
  }
  if (!answer || (answer.approved && isAutomatic)) return undefined;
  const key = `${answer.approved} ${request?.approvalId ?? call.toolCallId} ${answer.deed}`;
  return { ...answer, key, ...(isAutomatic && { isAutomatic }) };
}
