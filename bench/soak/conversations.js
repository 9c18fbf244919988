// 100,000 conversations on SQLite, opened in each request and never shut down. The heap must end within 20 MB of
// what the first 10,000 took, and each must have had its title and its onClose.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { defineRig, sqliteStore, titleHustle } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { markdownTable } from "markdown-table";
import { scratchFolder } from "../support/scratch.js";
import { conversation, oneTurn } from "../support/workload.js";

const [CONVERSATIONS, SAMPLES, AT_ONCE] = [100_000, 10, 50];
const HEAP_TOLERANCE_MB = 20;
const counts = { conversations: 0, titles: 0, closed: 0 };

const model = scriptedModel(() => oneTurn().then(() => "A title"), { record: false });
const rig = defineRig({
  loops: [{ name: "chat", model, contextWindow: 200_000, onClose: () => counts.closed++ }],
  store: sqliteStore(`${scratchFolder()}/store.db`),
  hustles: [titleHustle()],
});
rig.on("title", () => counts.titles++);

/** Two requests, each of which leaves a listener behind. */
async function converse(number) {
  const history = conversation(2);
  for (const length of [4, 8]) {
    const session = await rig.openSession({ id: `chat-${number}`, owner: `owner-${number % 1000}` });
    session.on("fault", (fault) => console.error(session.id, fault));
    await session.loop().sync(history.slice(0, length));
    assert.equal((await session.loop().context()).length, length);
  }
}

/** The first collection finds the sessions, and the second frees what their finalizers let go. */
async function sample() {
  for (let pass = 0; pass < 2; pass++) await setTimeout(200).then(globalThis.gc);
  const { heapUsed, rss } = process.memoryUsage();
  return { ...counts, heapMB: +(heapUsed / 1e6).toFixed(1), rssMB: Math.round(rss / 1e6) };
}

const samples = [];
while (samples.length < SAMPLES) {
  const goal = ((samples.length + 1) * CONVERSATIONS) / SAMPLES;
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      while (counts.conversations < goal) await converse(counts.conversations++);
    }),
  );
  samples.push(await sample());
}
await rig.shutdown({ drain: true });

const rows = samples.map((row) => Object.values(row).map(String));
console.log(markdownTable([Object.keys(samples[0]), ...rows], { align: "r" }));
assert.ok(samples.at(-1).heapMB - samples[0].heapMB < HEAP_TOLERANCE_MB, "The heap grew");
assert.equal(counts.titles, CONVERSATIONS, "A title was lost");
// One that left memory between its two requests is closed twice.
assert.ok(counts.closed >= CONVERSATIONS, "An onClose was lost");
