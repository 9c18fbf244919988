/**
 * The difference between two versions of a message. Hosts move cache marks, blank results and change dates at every
 * step, so the journal takes only what changed.
 */
import { isObject, isPlainObject, ownField, sameData } from "../support/data.js";
import { safeCut } from "../transcript/text.js";

type Path = readonly (string | number)[];

/** Sets what is at `path`; without a `value`, deletes it. With `keep`, only the middle of a string is replaced. */
export interface Patch {
  readonly path: Path;
  readonly value?: unknown;
  /** How many characters stay at the start and at the end. */
  readonly keep?: readonly [number, number];
}

export function patchesBetween(before: unknown, after: unknown, path: Path = []): Patch[] {
  if (sameData(before, after)) return [];
  if (typeof before === "string" && typeof after === "string") return [splice(before, after, path)];
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, at) => patchesBetween(item, after[at], [...path, at]));
  }
  if (isPlainObject(before) && isPlainObject(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) =>
      patchesBetween(ownField(before, key), ownField(after, key), [...path, key]),
    );
  }
  return [after === undefined ? { path } : { path, value: after }];
}

/** A frozen copy that shares all that did not change. */
export function patched<Data>(data: Data, patches: readonly Patch[]): Data {
  return patches.reduce<unknown>((version, patch) => apply(version, patch, 0), data) as Data;
}

function apply(data: unknown, patch: Patch, depth: number): unknown {
  const { path, value, keep } = patch;
  const key = path[depth];
  if (key === undefined) {
    if (!keep) return value;
    const text = data as string;
    return text.slice(0, keep[0]) + (value as string) + text.slice(text.length - keep[1]);
  }
  if (Array.isArray(data)) {
    return Object.freeze(data.with(Number(key), apply(data[Number(key)], patch, depth + 1)));
  }
  if (!isObject(data)) throw new Error("a patch is of something that is not there");
  const fields = Object.entries({ ...data, [key]: apply(ownField(data, String(key)), patch, depth + 1) });
  return Object.freeze(Object.fromEntries(fields.filter(([, field]) => field !== undefined)));
}

function splice(before: string, after: string, path: Path): Patch {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && before[start] === after[start]) start++;
  start = safeCut(after, start);
  let end = 0;
  while (end < shorter - start && before.at(-1 - end) === after.at(-1 - end)) end++;
  return { path, value: after.slice(start, after.length - end), keep: [start, end] };
}
