import { createHash } from "node:crypto";

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function sha256(data: string | Uint8Array): string {
  return createHash("sha256").update(data).digest("hex");
}

/** A digest of JSON data that does not depend on the order of its keys. */
export function digestOf(data: unknown): string {
  return sha256(JSON.stringify(data, (_key, value: unknown) => (isObject(value) ? sortKeys(value) : value)));
}

function sortKeys(object: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Byte arrays cannot be frozen, and are left as they are. */
export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  for (const key in value) deepFreeze(value[key]);
  return Object.freeze(value);
}

export function sum<T>(items: readonly T[], measure: (item: T) => number): number {
  let total = 0;
  // Messages are frozen, and V8 has no fast iterator for a frozen array.
  for (let at = 0; at < items.length; at++) total += measure(items[at]!);
  return total;
}
