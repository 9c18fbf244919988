/**
 * A record is stored as JSON, which escapes NUL and lone surrogates by itself. Bytes and URLs are stored as
 * strings, and a list of their paths says which strings those are, so no user data can be taken for one.
 */
import { deepFreeze, isObject, ownField } from "../../support/data.js";
import type { JournalRecord } from "../records.js";

type Path = string[];
type Container = Record<string, unknown>;

interface Marks {
  bytes: Path[];
  urls: Path[];
}

export function encode(record: JournalRecord): string {
  if (!("binary" in record && record.binary)) return JSON.stringify(record);
  const binary: Marks = { bytes: [], urls: [] };
  return JSON.stringify({ ...(asText(record, [], binary) as Container), binary });
}

export function decode(body: string): JournalRecord {
  const record: unknown = JSON.parse(body);
  if (!isObject(record)) throw new Error("it is not an object");
  if (record.binary) {
    const { bytes, urls } = record.binary as Marks;
    for (const path of bytes) revive(record, path, (text) => new Uint8Array(Buffer.from(text, "base64")));
    for (const path of urls) revive(record, path, (text) => new URL(text));
    record.binary = true;
  }
  return deepFreeze(record) as unknown as JournalRecord;
}

function asText(value: unknown, path: Path, marks: Marks): unknown {
  if (value instanceof Uint8Array) {
    marks.bytes.push(path);
    return Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64");
  }
  if (value instanceof URL) {
    marks.urls.push(path);
    return value.href;
  }
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(
    ([key, item]) => [key, asText(item, [...path, key], marks)] as const,
  );
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

function revive(record: Container, path: Path, parse: (text: string) => unknown): void {
  let parent = record;
  for (const step of path.slice(0, -1)) parent = ownField(parent, step) as Container;
  const key = path.at(-1)!;
  parent[key] = parse(ownField(parent, key) as string);
}
