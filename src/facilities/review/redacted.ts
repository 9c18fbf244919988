/** The agent's text and data as they may be shown or stored: without secrets, and of a bounded length. */
import { LOOKAHEAD_BYTES, redact, redactedTail, withoutCutSecret } from "../../evidence/workspace/redact.js";
import { clipData, clipMark, clipMiddle } from "../../transcript/text.js";

const SHORT_STRING = 100;
/** Redacting runs on the host's thread, so of a huge input it reads only so much more than is shown. */
const MAX_EXTRA_READING = 16 << 10;

/** Half a secret may not be known for one, so what is cut off is cut after it has been read. */
export function redactedText(text: string, length: number): string {
  const room = length + 2 * LOOKAHEAD_BYTES;
  if (text.length <= room) return clipMiddle(redact(text), length);
  const half = Math.floor(length / 2);
  const head = redact(withoutCutSecret(text.slice(0, room / 2))).slice(0, half);
  const tail = redactedTail(text, half);
  return `${head}\n${clipMark(text.length - 2 * half)}\n${tail}`.toWellFormed();
}

export function redactedEnd(text: string, length: number): string {
  const whole = text.trim();
  return whole.length > length ? `…${redactedTail(whole, length)}`.toWellFormed() : redact(whole);
}

/** JSON data keeps its shape if clipping its long strings makes it fit `length`, and is otherwise text. */
export function redactedData(data: unknown, length: number): unknown {
  if (typeof data === "string") return redactedText(data, length);
  let longStrings = 0;
  const whole = mapStrings(data, (text) => {
    if (text.length > SHORT_STRING) longStrings++;
    return text;
  });
  const share =
    whole.length <= length ? length : Math.max(SHORT_STRING, (0.75 * length) / (longStrings || 1));
  let unread = length + MAX_EXTRA_READING;
  // Each string is read as it stands, since JSON's escapes would hide where its lines and words begin.
  const json = mapStrings(data, (text) => {
    if (unread < 0) return clipMark(text.length);
    unread -= Math.max(1, Math.min(text.length, share + 2 * LOOKAHEAD_BYTES));
    return redactedText(text, Math.floor(share));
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

function mapStrings(data: unknown, change: (text: string) => string): string {
  return JSON.stringify(data ?? null, (_key, value: unknown) =>
    typeof value === "string" ? change(value) : value,
  );
}
