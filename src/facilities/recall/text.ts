import { isObject } from "../../support/data.js";
import { attachedText } from "../../transcript/attachments.js";
import { outputText, withoutDataUrls } from "../../transcript/flatten.js";
import { isFailure, isText, partsOf, type Message, type Part } from "../../transcript/message.js";

/** All that can be read of a message. Earlier searches are left out, or each would be its own best match. */
export function recallText(message: Message, recallTool: string | undefined): string {
  const parts = partsOf(message).filter((part) => !("toolName" in part && part.toolName === recallTool));
  return parts.map(partText).filter(Boolean).join("\n").toWellFormed();
}

function partText(part: Part): string {
  if (isText(part)) return withoutDataUrls(part.text);
  if (part.type === "tool-call") return `[call ${part.toolName}]\n${plain(part.input)}`;
  if (part.type !== "tool-result") return attachedText(part) ?? "";
  const { output } = part;
  const text =
    output.type === "json" || output.type === "error-json" ? plain(output.value) : outputText(output);
  return `[${isFailure(output) ? "error" : "result"} ${part.toolName}]\n${text}`;
}

/** Not JSON, whose `\n` would stick to the first word of each line. */
function plain(data: unknown): string {
  if (data instanceof Uint8Array) return "[bytes, not shown]";
  if (Array.isArray(data)) return data.map(plain).join("\n");
  if (!isObject(data) || data instanceof URL) return withoutDataUrls(String(data));
  return Object.entries(data)
    .map(([name, value]) => `${name}: ${plain(value)}`)
    .join("\n");
}
