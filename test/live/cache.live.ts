/** What the server's prompt cache saves, by the server's own counts. Only llama-server reports them. */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText } from "ai";
import { compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { expect, inject, test } from "vitest";
import { assistant, user } from "../support/messages.js";
import { rejection, testSession } from "../support/rig.js";

// Only the reading is measured, so no reply is waited for.
const brief = { timeoutMs: 800_000, retry: "never", settings: { maxOutputTokens: 4 } };

const history = (turns) => [
  user("Fix the failing build. Never push to main."),
  ...Array.from({ length: turns }, (_, at) => [
    assistant(
      `I compiled module ${at}. It had a missing import, which I added, and now its ${at + 3} tests pass.`,
    ),
    user("Good. Carry on with the next module."),
  ]).flat(),
];

/** `timings` has the server's counts for each request. While `server.isCold`, it is told to use no cache. */
async function measuredSession(options) {
  const { url, model: name } = inject("server");
  const server = { isCold: false, timings: [] };
  async function measure(input, init) {
    const body = JSON.stringify({ ...JSON.parse(init.body), cache_prompt: !server.isCold });
    const response = await fetch(input, { ...init, body });
    server.timings.push((await response.clone().json()).timings);
    return response;
  }
  const model = createOpenAICompatible({ name: "live", baseURL: url, includeUsage: true, fetch: measure })(
    name,
  );
  return { server, ...(await testSession({ model, contextWindow: 8192, ...options })) };
}

function expectThreeTimesLess(what, cold, cached) {
  const figures = ({ prompt_n, prompt_ms }) => `${prompt_n} tokens in ${Math.round(prompt_ms)} ms`;
  console.log(
    `${what}: cold, ${figures(cold)}; cached, ${figures(cached)}, and ${cached.cache_n} from the cache`,
  );
  expect(cached.prompt_n * 3).toBeLessThan(cold.prompt_n);
}

test("a second review reads a third of what the first did, or less", async ({ skip }) => {
  const hustles = [permissionReviewHustle({ ...brief, evidence: false })];
  const { server, session, loop } = await measuredSession({ hustles, messages: history(5) });
  const review = (command) => session.reviewPermission({ toolName: "bash", input: { command } });
  server.isCold = true;
  await review("npm run build");
  if (!server.timings[0]) skip("this server reports no timings");
  server.isCold = false;
  await loop.append([assistant("The build is green."), user("Now run the tests.")]);
  await review("npm test");
  expectThreeTimesLess("A review", server.timings[0], server.timings.at(-1));
});

test("a summary reads a third of what the same history took cold, or less", async ({ skip }) => {
  const { server, session, model } = await measuredSession({ hustles: [compactionHustle(brief)] });
  server.isCold = true;
  await generateText({ model, messages: history(55), maxOutputTokens: 4, ...hustleHooks(session) });
  if (!server.timings[0]) skip("this server reports no timings");
  server.isCold = false;
  // The reply is cut off, and the pieces that would follow are not wanted.
  const controller = new AbortController();
  session.on("usage", () => controller.abort());
  await rejection(session.compact({ signal: controller.signal }));
  expectThreeTimesLess("A summary", server.timings[0], server.timings[1]);
});
