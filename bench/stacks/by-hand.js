// What a careful user writes around a model call: a queue, a deadline, two audit records, and a log of messages,
// summaries and verdicts. It leaves out what this library adds, such as validating messages and rechecking evidence.
import { randomUUID } from "node:crypto";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve, sep } from "node:path";
import Sqlite from "better-sqlite3";
import { z } from "zod";
import { ACTION, burn, SUMMARY, text, TIMEOUT_MS } from "../support/workload.js";

export const PROMPTS = { compact: text(1200), review: text(3800) };
export const pathInput = z.object({ path: z.string() });
export const assessmentSchema = z.object({
  rationale: z.string(),
  risk: z.enum(["low", "medium", "high", "critical"]),
  authorization: z.enum(["unknown", "low", "medium", "high"]),
  categories: z.array(z.string()),
  recommendation: z.enum(["allow", "ask"]),
});

/** Synchronous calls, because they are the faster ones. */
export function toolsFor({ folder, burns }) {
  function inside(path) {
    const real = realpathSync.native(resolve(folder, path));
    if (!real.startsWith(folder + sep)) throw new Error("outside the workspace");
    return real;
  }
  if (burns) return { burn: () => burn(20) };
  return {
    read_file: ({ path }) => readFileSync(inside(path), "utf8"),
    stat({ path }) {
      const { size, mode, mtime } = statSync(inside(path));
      return JSON.stringify({ size, mode, mtime });
    },
  };
}

function memoryLog() {
  const records = [];
  return {
    write: (_, ...added) => void records.push(...added),
    auditCount: () => records.filter(({ runId }) => runId).length,
  };
}

function sqliteLog(folder, groupsCommits) {
  const db = new Sqlite(`${folder}/log.db`);
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  db.exec("CREATE TABLE records (session TEXT, body TEXT); CREATE INDEX by_session ON records (session)");
  const insert = db.prepare("INSERT INTO records VALUES (?, ?)");
  const commit = db.transaction((writes) => {
    for (const [session, records] of writes) {
      for (const record of records) insert.run(session, JSON.stringify(record));
    }
  });
  let group;
  function writeInGroup(session, ...records) {
    group ??= {
      writes: [],
      done: new Promise(setImmediate).then(() => (commit(group.writes), (group = undefined))),
    };
    group.writes.push([session, records]);
    return group.done;
  }
  return {
    write: groupsCommits ? writeInGroup : (session, ...records) => commit([[session, records]]),
    auditCount: () => db.prepare("SELECT count(*) FROM records WHERE body LIKE '{\"runId\"%'").pluck().get(),
  };
}

function flatten({ role, content }) {
  if (typeof content === "string") return `${role}: ${content}`;
  return content
    .map(
      (part) =>
        `${role}: ${part.text ?? part.output?.value ?? `${part.toolName} ${JSON.stringify(part.input)}`}`,
    )
    .join("\n");
}

/** `summarize` and `assess` are a framework's part. `newQueue` gives something with an `add` method. */
export function byHand({ folder, durable, groupsCommits }, { summarize, assess, newQueue }) {
  const log = durable ? sqliteLog(folder, groupsCommits) : memoryLog();

  function run(session, hustle, work, recordsOf = () => []) {
    const ids = { runId: randomUUID(), sessionId: session.id, hustle };
    return session.blocking.add(async () => {
      const controller = new AbortController();
      const timer = setTimeout(() => controller.abort(), TIMEOUT_MS);
      const began = performance.now();
      try {
        await log.write(session.id, { ...ids, type: "started", at: new Date().toISOString() });
        const { output, usage } = await work(controller.signal);
        const completed = {
          ...ids,
          type: "completed",
          at: new Date().toISOString(),
          durationMs: performance.now() - began,
          usage,
        };
        await log.write(session.id, completed, ...recordsOf(output));
        return output;
      } finally {
        clearTimeout(timer);
      }
    });
  }

  return {
    open: () => ({ id: randomUUID(), view: [], blocking: newQueue(4), background: newQueue(2) }),
    async append(session, messages) {
      await log.write(session.id, { messages });
      session.view.push(...messages);
    },
    async compact(session) {
      let cut = Math.floor(session.view.length * 0.75);
      while (session.view[cut].role === "tool") cut--;
      const input = session.view.slice(0, cut).map(flatten).join("\n");
      const summary = await run(
        session,
        "compact",
        (signal) => summarize(input, signal),
        (output) => [{ summary: output, cut }],
      );
      session.view.splice(0, cut, { role: "user", content: summary });
      return summary !== "";
    },
    hasSummary: (session) => session.view[0].content === SUMMARY,
    async review(session) {
      const input = JSON.stringify({
        userMessages: session.view.filter(({ role }) => role === "user").map(({ content }) => content),
        action: ACTION,
      });
      const decisionOn = ({ recommendation, risk }) => (risk === "critical" ? "ask" : recommendation);
      const verdictOf = (assessment) => [{ action: ACTION, decision: decisionOn(assessment), assessment }];
      return decisionOn(await run(session, "review", (signal) => assess(input, signal), verdictOf));
    },
    shutdown() {},
    auditCount: log.auditCount,
  };
}
