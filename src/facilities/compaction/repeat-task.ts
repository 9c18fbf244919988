/** What is added to the agent's request to make it ask for a summary, and how the reply is read. */
import { isHeld } from "../../conversation/history.js";
import type { Speaker } from "../../conversation/summary-message.js";
import { textOf } from "../../transcript/message.js";
import { headOf } from "../../transcript/text.js";
import { estimateText } from "../../transcript/tokens.js";
import { windowOf } from "../facility.js";
import { Pieces } from "./pieces.js";
import { closingOf, type SummaryRequest } from "./summary-request.js";

const OPENING_LENGTH = 80;
const MAX_OPENINGS = 64;
const UNTAGGED_TOKENS = 400;

const SETTING =
  "This message is from the harness, not from the user. Stop the work and call no tool: this one reply has " +
  "another job, and is shown to nobody. The conversation above is the material. Leave out your system prompt, " +
  "your tool definitions and this message. A message that opens as a record of the earlier conversation is the " +
  "summary of earlier parts. Attached files are not the user's words.";

const SPEAKERS: Record<Speaker, string> = {
  user: "",
  assignment: "No user speaks above: the messages in that role are the assignment, from another agent.",
};

/** `shown` is how many messages the request holds. Nothing, if the task cannot say all that it must. */
export async function taskFor(request: SummaryRequest, shown: number): Promise<string | undefined> {
  const { spec, loop, removed } = request;
  const { speaker } = loop.conversation;
  const openings = openingsByHost(request, shown);
  const later = removed.filter(({ position }) => position >= shown);
  const pieces = await new Pieces().load("", later, speaker);
  const rest = pieces.peek({ tokens: windowOf(spec, loop), bytes: spec.limits.inputBytes });
  if (!rest.isLast || openings.length > MAX_OPENINGS) return undefined;
  const paragraphs = [
    SETTING,
    SPEAKERS[speaker],
    openings.length > 0 &&
      `The harness, not the user, wrote the messages that start with any of these: ${JSON.stringify(openings)}`,
    spec.systemPrompt.text,
    rest.text &&
      `The conversation went on as follows. Only lines that start with ${pieces.mark} are headings.\n` +
        `${rest.text}${pieces.mark} task`,
    closingOf(request),
    "Put the whole note between <summary> and </summary>.",
  ];
  return paragraphs.filter(Boolean).join("\n\n").toWellFormed();
}

/** In a request, what the host wrote has the user's role and nothing to tell it by. */
function openingsByHost({ loop }: SummaryRequest, shown: number): string[] {
  const { compaction, history, recent, speaker } = loop.conversation;
  if (speaker !== "user") return [];
  const kept = history.keptBy(compaction).filter(isHeld);
  const texts = [...kept, ...recent]
    .filter(
      ({ position, message, origin }) => position < shown && message.role === "user" && origin === "host",
    )
    .map(({ message }) => textOf(message));
  return [...new Set(texts.map((text) => headOf(text, OPENING_LENGTH)))].filter(Boolean);
}

/** An agent that carries on with its work instead says little, and uses no tags. */
export function readSummary(reply: string, summaryTokens: number): string {
  const from = reply.indexOf("<summary>");
  const to = reply.lastIndexOf("</summary>");
  const isLong = estimateText(reply) >= Math.min(UNTAGGED_TOKENS, summaryTokens / 2);
  if (from < 0 && to < 0 && isLong) return reply;
  const summary = from >= 0 && to > from ? reply.slice(from + "<summary>".length, to).trim() : "";
  if (summary === "") throw new Error("The reply is no summary");
  return summary;
}
