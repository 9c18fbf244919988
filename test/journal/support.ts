import { onTestFinished, vi } from "vitest";

export const title = (text) => ({ type: "Title", text, by: "user" });
export const create = { create: true };

export async function readAll(store, id) {
  const records = [];
  for (let page; (page = await store.read(id, records.length)).length > 0;) records.push(...page);
  return records;
}

/** Sets the date, but leaves the timers real. Returns that time. */
export function setDay(day) {
  const time = new Date(Date.UTC(2020, 0, day));
  vi.setSystemTime(time);
  onTestFinished(() => void vi.useRealTimers());
  return time.toISOString();
}
