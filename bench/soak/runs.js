// 200,000 mixed runs on SQLite over sessions that open and close. It fails unless heap, threads, ports and files stay flat.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { queryObjects } from "node:v8";
import { MessagePort } from "node:worker_threads";
import {
  compactionHustle,
  defineRig,
  permissionReviewHustle,
  sqliteStore,
  standardEvidenceTools,
  titleHustle,
} from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { markdownTable } from "markdown-table";
import { exitTool } from "../support/exit-tool.js";
import { scratchFolder } from "../support/scratch.js";
import { ACTION, conversation, oneTurn, SUMMARY } from "../support/workload.js";

const [RUNS, SAMPLES, SESSIONS_AT_ONCE] = [200_000, 10, 50];
const HEAP_TOLERANCE_MB = 2;
const workspace = scratchFolder();
const endings = { completed: 0, failed: 0 };
let sessions = 0;

/** Most calls go well. Some fail, some are refused, and now and then a tool takes its worker down. */
async function respond({ index, round, tools }) {
  await oneTurn();
  if (index % 53 === 0) return new Error("The model is down");
  if (!tools) return SUMMARY;
  if (round > 0) return assessment();
  if (index % 10_007 === 0) return { calls: [{ toolName: "exit" }] };
  if (index % 1009 === 0) return { calls: [{ toolName: "git_status" }] };
  return {
    calls: [{ toolName: "read_file", input: { path: index % 29 === 0 ? "../outside" : "build.sh" } }],
  };
}

const rig = defineRig({
  loops: [{ name: "assistant", model: scriptedModel(respond, { record: false }), contextWindow: 200_000 }],
  store: sqliteStore(`${scratchFolder()}/store.db`),
  hustles: [
    compactionHustle(),
    titleHustle(),
    permissionReviewHustle({ evidence: { tools: [...standardEvidenceTools, exitTool] } }),
  ],
});
// A signal that outlives every run shows up any listener that is left on it.
const signals = Array.from({ length: SESSIONS_AT_ONCE }, () => new AbortController().signal);

async function liveOneSession(signal) {
  const id = `session-${sessions++}`;
  const first = await rig.openSession({ id, workspace });
  await first.loop().append(conversation(4));
  const impatient = new AbortController();
  const reviews = [signal, signal, signal, impatient.signal].map((own) =>
    first.reviewPermission(ACTION, { signal: own }),
  );
  await oneTurn().then(() => impatient.abort());
  await Promise.allSettled([first.compact({ signal }), ...reviews]);
  await first.shutdown();

  const restored = await rig.restoreSession(id, { workspace });
  const cutShort = restored.reviewPermission(ACTION);
  await restored.reviewPermission(ACTION, { loop: restored.spawnLoop("helper") });
  await Promise.all([restored.shutdown(), cutShort]);
  for (const { runs, failed } of restored.usage) {
    endings.completed += runs - failed;
    endings.failed += failed;
  }
  await rig.deleteSession(id);
}

async function sample() {
  // Lost workers take a moment to end.
  await setTimeout(500);
  const ports = queryObjects(MessagePort);
  const count = (kind) => readdirSync(`/proc/self/${kind}`).length;
  const { heapUsed, rss } = process.memoryUsage();
  return {
    ...endings,
    heapMB: +(heapUsed / 1e6).toFixed(1),
    rssMB: Math.round(rss / 1e6),
    threads: count("task"),
    ports,
    files: count("fd"),
  };
}

const samples = [];
while (samples.length < SAMPLES) {
  const goal = ((samples.length + 1) * RUNS) / SAMPLES;
  await Promise.all(
    signals.map(async (signal) => {
      while (endings.completed + endings.failed < goal) await liveOneSession(signal);
    }),
  );
  samples.push(await sample());
}
await rig.shutdown();

console.log(
  markdownTable([Object.keys(samples[0]), ...samples.map((row) => Object.values(row).map(String))], {
    align: "r",
  }),
);
const [first, last] = [samples[0], samples.at(-1)];
assert.ok(last.heapMB - first.heapMB < HEAP_TOLERANCE_MB, "The heap grew");
for (const kind of ["threads", "ports"]) assert.ok(last[kind] <= first[kind], `The ${kind} grew`);
// A worker opens one spare descriptor when it first starts git, which a new one has yet to do.
assert.ok(last.files <= first.files + 1, "The files grew");
