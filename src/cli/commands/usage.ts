import type { Store } from "../../journal/store.js";
import { UsageTotals, type UsageTotal } from "../../journal/usage-totals.js";
import { audit, listSessions } from "../../supervisor/archive.js";
import { command, json, owner } from "../command.js";
import { allIfReadable, withStore } from "../stores.js";
import { asJson, table, type Columns } from "../text.js";
import { timeOf } from "../time.js";
import { TOTAL_COLUMNS } from "../totals.js";

interface Row extends UsageTotal {
  owner?: string;
}

const COLUMNS: Columns<Row> = {
  Owner: (row) => row.owner,
  ...TOTAL_COLUMNS,
  "Cached in": (row) => row.cachedInputTokens,
};

export const usage = command({
  parameters: ["STORE"],
  summary: "Show runs and tokens by owner, hustle and model",
  options: {
    since: { value: "TIME", help: "Only runs that ended since then: an age such as 7d, or a date" },
    owner,
    json,
  },
  async run([location], options) {
    const since = options.since === undefined ? "" : timeOf("since", options.since);
    const rows = await withStore(location!, (store) => usageSince(store, since, options.owner));
    if (options.json) return asJson(rows);
    return rows.length > 0 ? table(rows, COLUMNS) : "No runs.";
  },
});

async function usageSince(store: Store, since: string, only: string | undefined): Promise<Row[]> {
  const byOwner = new Map<string | undefined, UsageTotals>();
  for await (const { id, owner, updatedAt } of listSessions(store, only)) {
    if (updatedAt !== undefined && updatedAt < since) continue;
    const totals = byOwner.get(owner) ?? new UsageTotals();
    byOwner.set(owner, totals);
    for (const record of await allIfReadable(id, audit(store, id))) {
      if (record.type !== "HustleStarted" && record.at >= since) totals.add(record);
    }
  }
  return [...byOwner]
    .sort(([a = ""], [b = ""]) => (a < b ? -1 : 1))
    .flatMap(([owner, totals]) => totals.list().map((total) => ({ owner, ...total })));
}
