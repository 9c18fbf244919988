/** What the command shows, as data. `--json` prints exactly this. */
import type { ModelKey } from "../inference/model.js";
import type { Usage } from "../inference/usage.js";
import { readRecords } from "../journal/replay.js";
import { SessionState } from "../journal/session-state.js";
import type { SessionInfo, Store } from "../journal/store.js";
import { UsageTotals, type UsageTotal } from "../journal/usage-totals.js";
import { audit, listSessions } from "../supervisor/archive.js";

export interface SessionRow extends SessionInfo {
  title: string | undefined;
  runs: number;
  interrupted: number;
}

export interface RunRow {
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

export interface AuditReport {
  runs: RunRow[];
  totals: UsageTotal[];
}

export async function sessionsReport(store: Store, owner: string | undefined): Promise<SessionRow[]> {
  const rows: SessionRow[] = [];
  for await (const info of listSessions(store, owner)) {
    const state = new SessionState(info.id);
    let runs = 0;
    for await (const record of readRecords(store, info.id, 0, info.length)) {
      state.apply(record);
      if (record.type === "HustleStarted") runs++;
    }
    rows.push({ ...info, title: state.title?.text, runs, interrupted: state.unmatchedStarts.length });
  }
  return rows;
}

export async function auditReport(
  store: Store,
  only: string | undefined,
  owner: string | undefined,
): Promise<AuditReport> {
  const runs = new Map<string, RunRow>();
  const totals = new UsageTotals();
  for await (const { id: sessionId } of only === undefined ? listSessions(store, owner) : [{ id: only }]) {
    for await (const record of audit(store, sessionId)) {
      const { runId, descriptor, at } = record;
      const run = runs.get(runId) ?? {
        sessionId,
        runId,
        hustle: descriptor.name,
        startedAt: at,
        status: "interrupted",
      };
      runs.set(runId, run);
      if (record.type === "HustleStarted") continue;
      const { model, durationMs, usage } = record;
      const ending =
        record.type === "HustleFailed"
          ? { status: "failed", stage: record.stage, reason: record.reason }
          : { status: "completed" };
      Object.assign(run, ending, { model, durationMs, usage });
      totals.add(record);
    }
  }
  return { runs: [...runs.values()], totals: totals.list() };
}
