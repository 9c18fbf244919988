import { markdownTable } from "markdown-table";
import { unicodeEscape } from "../support/data.js";

/** Each heading, with the cell that a row has under it. */
export type Columns<Row> = Record<string, (row: Row) => string | number | undefined>;

/** What a terminal would act on instead of showing: controls, line separators and changes of direction. */
const ACTIVE = /[\p{Cc}\p{Cs}\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;

export function harmless(text: string): string {
  return text.replace(ACTIVE, unicodeEscape);
}

/** JSON escapes only some of those by itself. */
export function asJson(report: unknown): string {
  return harmless(JSON.stringify(report, bytesAsBase64));
}

function bytesAsBase64(_key: string, value: unknown): unknown {
  return value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value;
}

export function table<Row>(rows: readonly Row[], columns: Columns<Row>): string {
  const cells = Object.values(columns);
  const align = cells.map((cell) => (rows.some((row) => typeof cell(row) === "number") ? "r" : null));
  const lines = rows.map((row) =>
    cells.map((cell) => harmless(String(cell(row) ?? "-")).replaceAll("|", "\\|")),
  );
  return markdownTable([Object.keys(columns), ...lines], { align });
}
