import type { ModelKey } from "../../inference/model.js";
import type { Usage } from "../../inference/usage.js";
import type { AuditRecord } from "../../journal/records.js";
import { UsageTotals } from "../../journal/usage-totals.js";
import { audit as auditOf } from "../../supervisor/archive.js";
import { command, json, owner } from "../command.js";
import { allIfReadable, select, withStore } from "../stores.js";
import { asJson, table, type Columns } from "../text.js";
import { TOTAL_COLUMNS } from "../totals.js";

interface Run {
  sessionId: string;
  runId: string;
  hustle: string;
  startedAt: string;
  /** A run with no terminal record is "interrupted", though in a live session it may still be at work. */
  status: "completed" | "failed" | "interrupted";
  stage?: string;
  reason?: string;
  model?: ModelKey;
  durationMs?: number;
  usage?: Usage;
}

const COLUMNS: Columns<Run> = {
  Session: (run) => run.sessionId,
  Run: (run) => run.runId.slice(0, 8),
  Started: (run) => run.startedAt,
  Hustle: (run) => run.hustle,
  Status: (run) => run.status,
  "Stage and reason": ({ stage, reason }) => stage && `${stage}: ${reason}`,
  ms: (run) => run.durationMs,
  "Tokens in": (run) => run.usage?.inputTokens,
  "Tokens out": (run) => run.usage?.outputTokens,
};

export const audit = command({
  parameters: ["STORE", "[SESSION]"],
  summary: "Show the runs, and totals by hustle and model",
  options: { owner, json },
  run: ([location, sessionId], options) =>
    withStore(location!, async (store) => {
      const byId = new Map<string, Run>();
      const spent = new UsageTotals();
      for await (const { id } of await select(store, sessionId, options.owner)) {
        for (const record of await allIfReadable(id, auditOf(store, id))) {
          byId.set(record.runId, { ...(byId.get(record.runId) ?? startOf(id, record)), ...endOf(record) });
          if (record.type !== "HustleStarted") spent.add(record);
        }
      }
      const runs = [...byId.values()];
      const totals = spent.list();
      if (options.json) return asJson({ runs, totals });
      if (runs.length === 0) return "No runs.";
      return table(runs, COLUMNS) + (totals.length > 0 ? `\n\n${table(totals, TOTAL_COLUMNS)}` : "");
    }),
});

function startOf(sessionId: string, { runId, descriptor, at }: AuditRecord): Run {
  return { sessionId, runId, hustle: descriptor.name, startedAt: at, status: "interrupted" };
}

function endOf(record: AuditRecord): Partial<Run> {
  if (record.type === "HustleStarted") return {};
  const { model, durationMs, usage } = record;
  if (record.type === "HustleCompleted") return { status: "completed", model, durationMs, usage };
  return { status: "failed", stage: record.stage, reason: record.reason, model, durationMs, usage };
}
