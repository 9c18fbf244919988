import { markdownTable } from "markdown-table";
import type { ModelKey } from "../inference/model.js";
import type { AuditReport, SessionRow } from "./reports.js";

type Cell = string | number | undefined;

/** What a terminal would act on instead of showing: controls, line separators and changes of direction. */
const ACTIVE = /[\p{Cc}\p{Cs}\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu;

export function harmless(text: string): string {
  return text.replace(ACTIVE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** JSON escapes only some of those by itself. */
export function asJson(report: unknown): string {
  return harmless(JSON.stringify(report));
}

export function sessionsTable(sessions: SessionRow[]): string {
  if (sessions.length === 0) return "No sessions.";
  return table(
    ["Session", "Owner", "Created", "Records", "Runs", "Interrupted", "Title"],
    sessions.map(({ id, owner, createdAt, length, runs, interrupted, title }) => [
      id,
      owner,
      createdAt,
      length,
      runs,
      interrupted,
      title,
    ]),
  );
}

export function auditTables({ runs, totals }: AuditReport): string {
  if (runs.length === 0) return "No runs.";
  const runTable = table(
    ["Session", "Run", "Started", "Hustle", "Status", "Stage and reason", "ms", "Tokens in", "Tokens out"],
    runs.map(({ sessionId, runId, startedAt, hustle, status, stage, reason, durationMs, usage }) => [
      sessionId,
      runId.slice(0, 8),
      startedAt,
      hustle,
      status,
      stage && `${stage}: ${reason}`,
      durationMs,
      usage?.inputTokens,
      usage?.outputTokens,
    ]),
  );
  const totalTable = table(
    ["Hustle", "Model", "Runs", "Failed", "Unmetered", "Tokens in", "Tokens out"],
    totals.map((total) => [
      total.hustle,
      nameOf(total.model),
      total.runs,
      total.failed,
      total.unmetered,
      total.inputTokens,
      total.outputTokens,
    ]),
  );
  return totals.length > 0 ? `${runTable}\n\n${totalTable}` : runTable;
}

function nameOf(model: ModelKey | undefined): string | undefined {
  return model && `${model.provider}/${model.modelId}`;
}

function table(headings: string[], rows: Cell[][]): string {
  const align = headings.map((_, column) =>
    rows.some((row) => typeof row[column] === "number") ? "r" : null,
  );
  const cells = rows.map((row) => row.map((cell) => harmless(String(cell ?? "-")).replaceAll("|", "\\|")));
  return markdownTable([headings, ...cells], { align });
}
