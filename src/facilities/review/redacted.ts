/** The agent's text and data as they may be shown or stored: without secrets, and of a bounded length. */
import { LOOKAHEAD_BYTES, redact } from "../../evidence/workspace/redact.js";
import { clipData, clipMiddle } from "../../transcript/text.js";

/** Half a secret may not be known for one, so what is cut off is cut after it has been read. */
export function redactedText(text: string, length: number): string {
  const room = length + 2 * LOOKAHEAD_BYTES;
  if (text.length <= room) return clipMiddle(redact(text), length);
  const half = Math.floor(length / 2);
  const head = redact(text.slice(0, room / 2)).slice(0, half);
  const tail = redact(text.slice(-room / 2)).slice(-half);
  return `${head}\n[… ${text.length - 2 * half} characters clipped …]\n${tail}`.toWellFormed();
}

export function redactedEnd(text: string, length: number): string {
  const safe = redact(text.slice(-length - LOOKAHEAD_BYTES)).trim();
  return safe.length > length ? `…${safe.slice(-length)}`.toWellFormed() : safe;
}

/** JSON data keeps its shape if it fits `length`, and is otherwise text. */
export function redactedData(data: unknown, length: number): unknown {
  if (typeof data === "string") return redactedText(data, length);
  let strings = 0;
  // A string is read as it stands, since JSON's escapes would hide where its lines and words begin.
  const json = JSON.stringify(data ?? null, (_key, value: unknown) => {
    if (typeof value !== "string") return value;
    return ++strings > length / 2 ? "…" : redactedText(value, strings > 16 ? Math.min(length, 400) : length);
  });
  // The whole is read too, for a secret that only its key gives away.
  const text = redactedText(json, length);
  try {
    return clipData(JSON.parse(text), length);
  } catch {
    return text;
  }
}

export function isClipped(data: unknown): boolean {
  return /\[… \d+ characters clipped …\]/.test(JSON.stringify(data));
}
