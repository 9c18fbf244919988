// What a local server reads anew for each review of a transcript's later calls, by its own counts. Nothing is run.
// node bench/live-review.js TRANSCRIPT.json [PACKAGE_FOLDER]
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { markdownTable } from "markdown-table";
import { startServer } from "../test/live/server.js";

const EARLIER_CALLS = 10;
const REVIEWS = 4;

const [file, folder = "."] = process.argv.slice(2);
const { defineRig, memoryStore, permissionReviewHustle } = await import(
  pathToFileURL(resolve(folder, "dist/index.js")).href
);
const { url, model: name, stop } = await startServer();
const timings = [];

async function timedFetch(input, init) {
  const response = await fetch(input, init);
  timings.push((await response.clone().json()).timings);
  return response;
}

const model = createOpenAICompatible({ name: "live", baseURL: url, fetch: timedFetch })(name);
// Only the reading is measured, so the answer is cut off.
const settings = { maxOutputTokens: 1 };
const rig = defineRig({
  loops: [{ name: "assistant", model, contextWindow: 8192 }],
  store: memoryStore(),
  hustles: [permissionReviewHustle({ timeoutMs: 280_000, retry: "never", settings })],
});
const session = await rig.openSession();

let calls = 0;
for (const message of JSON.parse(readFileSync(file, "utf8"))) {
  await session.loop().append([message]);
  const call = [message.content].flat().findLast(({ type }) => type === "tool-call");
  if (!call || ++calls <= EARLIER_CALLS) continue;
  const { error } = await session.reviewPermission(call);
  if (timings.length < calls - EARLIER_CALLS) throw error;
  if (timings.length === REVIEWS) break;
}
await rig.shutdown();
stop();
const rows = timings.map(({ cache_n, prompt_n, prompt_ms }, at) => [
  at + 1,
  cache_n,
  prompt_n,
  Math.round(prompt_ms),
]);
console.log(markdownTable([["Review", "Tokens from the cache", "Tokens read", "Prompt time, ms"], ...rows]));
