import { estimateText } from "./tokens.js";

/** Moves a cut that would split a surrogate pair to just before the pair. */
export function safeCut(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

/** The first `length` characters, or one fewer. */
export function headOf(text: string, length: number): string {
  return text.slice(0, safeCut(text, length));
}

/** What stands in the place of text that was cut out. */
export function clipMark(length: number): string {
  return `[… ${length} characters clipped …]`;
}

/** Keeps about `length` characters, from both ends, and says in the middle how many are gone. */
export function clipMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = safeCut(text, Math.ceil(length / 2));
  const tail = safeCut(text, text.length - Math.floor(length / 2));
  return `${text.slice(0, head)}\n${clipMark(tail - head)}\n${text.slice(tail)}`;
}

/** JSON data as it is, or if that is longer than `length`, its text clipped in the middle. */
export function clipData(data: unknown, length: number): unknown {
  const text = typeof data === "string" ? data : JSON.stringify(data ?? null);
  return text.length > length ? clipMiddle(text, length) : (data ?? null);
}

/** `clipMiddle` to a number of estimated tokens. Only the marker is left if nothing else fits. */
export function clipToTokens(text: string, tokens: number): string {
  let clipped = text;
  let length = text.length;
  for (let cost = estimateText(text); cost > tokens && length > 0; cost = estimateText(clipped)) {
    length = Math.max(0, Math.floor(length * 0.95 * (tokens / cost)));
    clipped = clipMiddle(text, length);
  }
  return clipped.length < text.length ? clipped : text;
}

/** The longest start of `text` that takes at most `bytes` in UTF-8. */
export function headWithinBytes(text: string, bytes: number): string {
  if (text.length * 3 <= bytes || Buffer.byteLength(text) <= bytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read);
}
