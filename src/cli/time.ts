import { z } from "zod";
import { UsageError } from "./command.js";

/** There is no "m": whoever means months must not delete by minutes. */
const UNIT_MS = new Map([
  ["s", 1000],
  ["min", 60_000],
  ["h", 3_600_000],
  ["d", 86_400_000],
  ["w", 604_800_000],
]);

const isoTime = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

/** Reads an age such as 30d, or an ISO 8601 date or time. Returns the time as stores write it. */
export function timeOf(option: string, text: string): string {
  const [, count, unit = ""] = /^(\d{1,6})([a-z]+)$/.exec(text) ?? [];
  const unitMs = UNIT_MS.get(unit);
  if (unitMs) return new Date(Math.max(0, Date.now() - Number(count) * unitMs)).toISOString();
  if (isoTime.safeParse(text).success) return new Date(text).toISOString();
  throw new UsageError(
    `--${option} must be an age such as 30d (in ${[...UNIT_MS.keys()].join(", ")}), a date such as 2030-01-31, or a time such as 2030-01-31T12:00:00Z`,
  );
}
