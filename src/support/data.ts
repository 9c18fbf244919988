import { createHash } from "node:crypto";

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return isObject(value) && Object.getPrototypeOf(value) === Object.prototype;
}

/** Never what a prototype has, since `key` may come from a model. */
export function ownField<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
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
  return items.reduce((total, item) => total + measure(item), 0);
}

/** Deep equality in which a field that is undefined counts as absent. `ours` must be finite; `theirs` need not be. */
export function sameData(ours: unknown, theirs: unknown): boolean {
  if (ours === theirs) return true;
  if (Array.isArray(ours)) {
    return (
      Array.isArray(theirs) &&
      ours.length === theirs.length &&
      ours.every((item, at) => sameData(item, theirs[at]))
    );
  }
  if (ours instanceof Uint8Array) return theirs instanceof Uint8Array && Buffer.compare(ours, theirs) === 0;
  if (ours instanceof URL) return theirs instanceof URL && ours.href === theirs.href;
  if (!isObject(ours) || !isPlainObject(theirs)) return false;
  for (const key in ours) if (!sameData(ours[key], theirs[key])) return false;
  for (const key in theirs) if (theirs[key] !== undefined && !Object.hasOwn(ours, key)) return false;
  return true;
}

/** One UTF-16 unit, as JSON escapes it. */
export function unicodeEscape(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
