/** Builds our parts from a vendor's. Cache marks are never read, so one that moves changes nothing. */
import { AdmissionError } from "../errors.js";
import { isObject, sameData } from "../support/data.js";
import { parseArguments } from "../transcript/arguments.js";
import { outputText } from "../transcript/flatten.js";
import type { Message, Part, ToolOutput, ToolResultPart } from "../transcript/message.js";

/** Another format's calls and results. Were they let through, the reviewer would not see them for what they are. */
const FOREIGN_BLOCKS = new Set(["tool_use", "tool_result", "tool-call", "tool-result"]);

export function refuse(at: number, problem: string): never {
  throw new AdmissionError("invalid_input", `Message ${at} ${problem}`);
}

export function refuseForeign(at: number, what: string): never {
  refuse(at, `has ${what}, which this format does not have; give createHarness the format of your messages`);
}

export function refuseRole(at: number, role: unknown): never {
  refuseForeign(at, role === undefined ? "no role" : `the role ${JSON.stringify(role)}`);
}

export function requireObject<Item>(item: Item | undefined, at: number): Item {
  return isObject(item) ? item : refuse(at, "must be an object");
}

/** A string is one text block. */
export function blocksOf<Block>(
  content: string | readonly Block[] | null | undefined,
  at: number,
): readonly Block[] {
  if (typeof content === "string") return content === "" ? [] : [{ type: "text", text: content } as Block];
  const blocks = content ?? [];
  const isTyped = (block: unknown) => isObject(block) && typeof block.type === "string";
  if (Array.isArray(blocks as unknown) && blocks.every(isTyped)) return blocks;
  return refuse(at, "must have a string or an array of typed parts as its content");
}

export function message(role: Message["role"], parts: Part[]): Message {
  if (role !== "system") return { role, content: parts } as Message;
  return { role, content: parts.map((part) => ("text" in part ? part.text : "")).join("\n") };
}

export function call(toolCallId: unknown, toolName: unknown, input: unknown): Part {
  return { type: "tool-call", toolCallId, toolName, input } as Part;
}

export function result(toolCallId: unknown, output: ToolOutput): Part {
  return { type: "tool-result", toolCallId, toolName: "", output } as Part;
}

export function file(mediaType: string, data: unknown, filename?: string | null): Part {
  return { type: "file", mediaType, data: data ?? "", filename: filename ?? undefined } as Part;
}

/** A block that we cannot read. It is never taken for anyone's words. */
export function opaque({ type }: { type?: string | null }, at: number): Part {
  if (FOREIGN_BLOCKS.has(String(type))) refuseForeign(at, `a ${type} block`);
  return { type: "custom", kind: type } as unknown as Part;
}

export function outputOf(parts: Part[], isError = false): ToolOutput {
  if (!parts.every((part) => part.type === "text")) return { type: "content", value: parts } as ToolOutput;
  return { type: isError ? "error-text" : "text", value: parts.map(({ text }) => text).join("\n") };
}

/** The text that a view shows in place of a result; nothing if it shows the result as it is. */
export function clippedText(own: Part, shown: Part): string | undefined {
  const { output } = shown as ToolResultPart;
  return sameData(output, (own as ToolResultPart).output) ? undefined : outputText(output);
}

/** Arguments that are no JSON object, or are nested too deeply to store, stay the text that they are. */
export function readArguments(text: unknown): unknown {
  const input = typeof text === "string" && parseArguments(text);
  return isObject(input) ? input : text;
}

export function writeArguments(input: unknown): string {
  return typeof input === "string" ? input : JSON.stringify(input ?? {});
}
