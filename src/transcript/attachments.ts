import { unescape } from "node:querystring";
import { isObject } from "../support/data.js";
import type { Part } from "./message.js";

const TEXT_TYPE = /^text\b|[/+](json|xml|yaml|x-yaml|toml|javascript|typescript|x-sh|sql)\b/;
const DATA_URL = /^data:[^,]{0,200}?(;base64)?,/;
const BASE64 = /^[A-Za-z0-9+/_-]*={0,2}$/;
const utf8 = new TextDecoder();

export function isAttachment({ type }: { type: string }): boolean {
  return type === "image" || type === "file";
}

export function isSpeech(part: Part): boolean {
  return part.type.includes("audio") || (part.type === "file" && String(part.mediaType).startsWith("audio"));
}

/** The content of an attached text file; nothing for any other part, or for a file that is only linked. */
export function attachedText(part: { type: string; mediaType?: string; data?: unknown }): string | undefined {
  if (!part.type.startsWith("file") || !TEXT_TYPE.test(String(part.mediaType))) return undefined;
  return decoded(part.data)?.toWellFormed();
}

/** File data is bytes, base64 or a URL, either bare or tagged. Text comes tagged. */
function decoded(data: unknown): string | undefined {
  if (data instanceof Uint8Array) return utf8.decode(data);
  if (data instanceof URL) return decoded(data.href);
  if (isObject(data)) return typeof data.text === "string" ? data.text : decoded(data.data ?? data.url);
  if (typeof data !== "string") return undefined;
  const [header, isBase64] = DATA_URL.exec(data) ?? [];
  if (header) return isBase64 ? decoded(data.slice(header.length)) : unescape(data.slice(header.length));
  if (BASE64.test(data)) return utf8.decode(Buffer.from(data, "base64"));
  return /^\w+:\/\/\S+$/.test(data) ? undefined : data;
}
