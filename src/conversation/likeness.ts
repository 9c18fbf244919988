/** When a message of the host's is one of ours, though its data differ. */
import { isPlainObject, sameData } from "../support/data.js";
import { isAttachment } from "../transcript/attachments.js";
import {
  partsOf,
  textOf,
  toolCallsOf,
  type Message,
  type Part,
  type ToolCallPart,
} from "../transcript/message.js";

const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const MONTH = `(${MONTHS.flatMap((month) => [month, month.slice(0, 3)]).join("|")})`;
const DATE_OR_TIME = new RegExp(
  [
    /\b(\d{4}[-/]\d\d?[-/]\d\d?T?|\d\d?[-/.]\d\d?[-/.]\d{4})/.source,
    /\d\d?:\d\d(:\d\d(\.\d+)?)?(\s?[AP]M)?/.source,
    /\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)([a-z]{0,3}day)?\b/.source,
    `\\b(\\d\\d? ${MONTH}|${MONTH} \\d\\d?(st|nd|rd|th)?)\\b,?( \\d{4})?`,
  ].join("|"),
  "g",
);
/** Texts whose lengths differ by more are not compared for their dates. */
const MAX_DRIFT = 64;
/** A text that was cut short still starts with this much of the whole. */
const KEPT_START = 32;

/** The same message beyond doubt: trimmed, merged, marked or dated anew, but with nothing new to say. */
export function isSameMessage(ours: Message, theirs: Message): boolean {
  if (ours.role !== theirs.role) return false;
  switch (theirs.role) {
    case "system":
      return isSameText(ours, theirs);
    case "tool":
      return theirs.content.some((part) => partsOf(ours).some((other) => idOf(other) === idOf(part)));
    case "user":
      return isSameText(ours, theirs) && attachmentsOf(theirs).every(isIn(attachmentsOf(ours)));
    case "assistant": {
      const [ourCalls, theirCalls] = [toolCallsOf(ours), toolCallsOf(theirs)];
      const saysSame = isSameText(ours, theirs);
      if (theirCalls.length === 0) return saysSame && (ourCalls.length === 0 || textOf(ours) !== "");
      return (saysSame || textOf(theirs) === "") && theirCalls.every((call) => ourCalls.some(isCall(call)));
    }
  }
}

/** Perhaps the same message with less in it. That is believed only if the messages after it are the same too. */
export function mayBeSameMessage(ours: Message, theirs: Message): boolean {
  if (
    ours.role !== theirs.role ||
    !toolCallsOf(theirs).every((call) => toolCallsOf(ours).some(isCall(call)))
  ) {
    return false;
  }
  const [whole, text] = [textOf(ours), textOf(theirs)];
  const isCutShort =
    ours.role === "assistant" && text.length < whole.length && text.startsWith(whole.slice(0, KEPT_START));
  const hasPlaceholder = attachmentsOf(theirs).length < attachmentsOf(ours).length && text.includes(whole);
  return isCutShort || hasPlaceholder;
}

export function isMergedInto(theirs: Message, ours: Message): boolean {
  if (ours.role !== "tool" || theirs.role !== "tool") return false;
  return ours.content.every((part) => theirs.content.some((other) => idOf(other) === idOf(part)));
}

/** What hosts prune and merge without meaning anything by it: calls, results and empty messages. */
export function isTraffic(message: Message): boolean {
  return message.role === "tool" || (message.role === "assistant" && textOf(message) === "");
}

export function isEmpty(message: Message): boolean {
  return partsOf(message).every((part) => part.type === "text" && part.text === "");
}

/** But for dates and times. */
function isSameText(ours: Message, theirs: Message): boolean {
  const [before, after] = [textOf(ours), textOf(theirs)];
  if (Math.abs(before.length - after.length) > MAX_DRIFT) return false;
  return before === after || before.replace(DATE_OR_TIME, "#") === after.replace(DATE_OR_TIME, "#");
}

function idOf(part: Part): string {
  return "toolCallId" in part ? part.toolCallId : "approvalId" in part ? part.approvalId : part.type;
}

/** Some servers give every call the same id, so the input counts too, unless the host has cleared it. */
function isCall({ toolCallId, toolName, input }: ToolCallPart): (ours: ToolCallPart) => boolean {
  const isCleared = isPlainObject(input) && Object.keys(input).length === 0;
  return (ours) =>
    ours.toolCallId === toolCallId &&
    ours.toolName === toolName &&
    (isCleared || sameData(ours.input, input));
}

function attachmentsOf(message: Message): object[] {
  return partsOf(message)
    .filter(isAttachment)
    .map((part) => ({ ...part, providerOptions: undefined }));
}

function isIn(ours: readonly object[]): (part: object) => boolean {
  return (part) => ours.some((other) => sameData(other, part));
}
