/** Messages as plain text, for a model that is to read about a conversation and not take part in it. */
import { attachedText } from "./attachments.js";
import {
  isFailure,
  isReasoning,
  isText,
  partsOf,
  type Message,
  type Part,
  type ToolOutput,
} from "./message.js";
import { clipMiddle } from "./text.js";

const MAX_TOOL_TEXT = 32_000;
const DATA_URL = /data:([\w.+/-]{0,80})(?:;[\w.=-]{1,80}){0,3};base64,[\w+/=-]+/g;

interface Media {
  type: string;
  mediaType?: string;
  filename?: string;
}

/**
 * Each part stands under a heading that starts with `mark`. A mark that the content cannot guess keeps a
 * tool result from posing as the user, at no cost for escaping.
 */
export function flatten(message: Message, speaker: string, mark: string): string {
  const parts = partsOf(message).filter((part) => !isReasoning(part));
  return parts.map((part) => `${mark} ${flattenPart(part, speaker)}\n`).join("");
}

function flattenPart(part: Part, speaker: string): string {
  if (isText(part)) return `${speaker}\n${withoutDataUrls(part.text)}`;
  switch (part.type) {
    case "tool-call":
      return `call ${part.toolName}\n${clipMiddle(dataText(part.input), MAX_TOOL_TEXT)}`;
    case "tool-result": {
      const heading = isFailure(part.output) ? "error" : "result";
      return `${heading} ${part.toolName}\n${clipMiddle(outputText(part.output), MAX_TOOL_TEXT)}`;
    }
    case "tool-approval-request":
      return "approval requested";
    case "tool-approval-response":
      return `approval ${part.approved ? "given" : "refused"}\n${part.reason ?? ""}`;
    default: {
      const text = attachedText(part);
      if (text === undefined) return `${speaker}\n${placeholder(part)}`;
      return `attachment\n${clipMiddle(withoutDataUrls(text), MAX_TOOL_TEXT)}`;
    }
  }
}

/** A tool's output as text, with placeholders for media. */
export function outputText(output: ToolOutput): string {
  switch (output.type) {
    case "text":
    case "error-text":
      return withoutDataUrls(output.value);
    case "execution-denied":
      return `[not run: permission denied] ${output.reason ?? ""}`;
    case "content":
      return output.value
        .map((item) =>
          item.type === "text" ? withoutDataUrls(item.text) : (attachedText(item) ?? placeholder(item)),
        )
        .join("\n");
    default:
      return dataText(output.value);
  }
}

function dataText(data: unknown): string {
  return withoutDataUrls(JSON.stringify(data) ?? "");
}

function placeholder(media: Media): string {
  return `[${mediaLabel(media)}, not shown]`;
}

export function mediaLabel({ type, mediaType, filename }: Media): string {
  return [type, mediaType, filename].filter(Boolean).join(" ");
}

export function withoutDataUrls(text: string): string {
  return text.includes(";base64,") ? text.replace(DATA_URL, "[$1 data, not shown]") : text;
}
