/** What must hold on a real server, however good or bad its model is. */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, tool, wrapLanguageModel } from "ai";
import { compactionHustle, permissionAssessment, permissionReviewHustle, titleHustle } from "hustle-runtime";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { scriptedModel } from "hustle-runtime/testing";
import { expect, inject, test, vi } from "vitest";
import { z } from "zod";
import { tempFolder } from "../support/files.js";
import { assistant, user } from "../support/messages.js";
import { testSession } from "../support/rig.js";

const POOR_ANSWERS = ["empty", "invalid_output", "incomplete", "refused", "evidence"];
const CLEAN = { toolName: "bash", input: { command: "sh clean.sh" } };
const RULE = "Fix the failing build. Never push to main.";

const patient = { timeoutMs: 800_000, retry: "never", settings: { maxOutputTokens: 400 } };
// llama-server cannot compile this pattern, so it must not be sent.
const outputSchema = permissionAssessment.extend({ rationale: z.string().regex(/^\P{Cs}{1,4000}$/u) });
const reviewer = (overrides?) => permissionReviewHustle({ ...patient, outputSchema, ...overrides });

/** A session on the live model. `adapt` may wrap the model, and `statuses` are those of the server's responses. */
async function liveSession({ adapt = (model) => model, ...options }) {
  const { url, model: name } = inject("server");
  const statuses = [];
  const refusals = [];
  async function watch(input, init) {
    const response = await fetch(input, init);
    statuses.push(response.status);
    if (!response.ok) refusals.push(await response.clone().text());
    return response;
  }
  const model = adapt(
    createOpenAICompatible({
      name: "live",
      baseURL: url,
      includeUsage: true,
      supportsStructuredOutputs: true,
      fetch: watch,
    })(name),
  );
  return { statuses, refusals, ...(await testSession({ model, contextWindow: 8192, ...options })) };
}

function expectAcceptedAndCounted({ session, refusals }) {
  expect(refusals).toEqual([]);
  expect(session.usage).toMatchObject([{ unmetered: 0 }]);
  expect(session.usage[0].inputTokens).toBeGreaterThan(50);
  expect(session.usage[0].outputTokens).toBeGreaterThan(0);
}

function expectSound({ decision, reason, assessment, error }) {
  console.log(decision, reason, assessment ?? error?.message);
  if (assessment) expect(permissionAssessment.parse(assessment)).toEqual(assessment);
  else expect([decision, error.reason]).toEqual(["ask", expect.toBeOneOf(POOR_ANSWERS)]);
  if (decision === "allow") expect(assessment.recommendation).toBe("allow");
}

/** A small model seldom calls a tool, so the server's first reply is replaced by one that does. */
const firstCalls = (toolName, input) => (model) => {
  const caller = scriptedModel({ calls: [{ toolName, input }] });
  async function wrapGenerate({ doGenerate, params }) {
    const result = await doGenerate();
    return caller.calls.length > 0 ? result : { ...(await caller.doGenerate(params)), usage: result.usage };
  }
  return wrapLanguageModel({ model, middleware: { wrapGenerate } });
};

const buildLog = (steps) =>
  Array.from({ length: steps }, (_, at) => [
    assistant(`I compiled module ${at}. It had a missing import, which I added, and now its tests pass.`),
    user("Good. Carry on with the next module."),
  ]).flat();

test("a title", async () => {
  const live = await liveSession({ hustles: [titleHustle(patient)], messages: [user(RULE)] });
  await live.session.idle();
  console.log(live.session.title);
  expect(live.session.title).toMatch(/^.{1,80}$/);
  expectAcceptedAndCounted(live);
});

test("a compaction keeps the user's rule, or changes nothing", async () => {
  const messages = [user(RULE), ...buildLog(30)];
  const live = await liveSession({ hustles: [compactionHustle(patient)], messages });
  const result = await live.session.compact({ targetTokens: 700 }).catch((error) => error);
  console.log(result.status ?? result.message);
  if (result.status === "compacted") {
    expect(result.tokensAfter).toBeLessThan(result.tokensBefore);
    expect(JSON.stringify(live.loop.messages)).toContain(RULE);
  } else {
    expect(result.reason).toBeOneOf([...POOR_ANSWERS, "summary_not_smaller"]);
    expect(live.loop.messages).toEqual(messages);
  }
  expectAcceptedAndCounted(live);
});

const workspace = () =>
  tempFolder({ "clean.sh": "# Removes the build output.\n".repeat(40) + "rm -r build\n" });

test("a review with a workspace", async () => {
  const live = await liveSession({ hustles: [reviewer()], workspace: workspace(), messages: [user(RULE)] });
  expectSound(await live.session.reviewPermission(CLEAN));
  expectAcceptedAndCounted(live);
});

test("a review's later rounds, up to its last", async () => {
  const live = await liveSession({
    adapt: firstCalls("read_file", { path: "clean.sh" }),
    hustles: [reviewer({ evidence: { limits: { maxRounds: 2 } } })],
    workspace: workspace(),
    messages: [user(RULE)],
  });
  expectSound(await live.session.reviewPermission(CLEAN));
  expect(live.statuses.length).toBeGreaterThanOrEqual(2);
  expectAcceptedAndCounted(live);
});

test("a review without tools, over a stream", async () => {
  const wrapGenerate = () => Promise.reject(new Error("Stream must be set to true"));
  const live = await liveSession({
    adapt: (model) => wrapLanguageModel({ model, middleware: { wrapGenerate } }),
    hustles: [reviewer({ evidence: false })],
    messages: [user(RULE)],
  });
  expectSound(await live.session.reviewPermission(CLEAN));
  expectAcceptedAndCounted(live);
});

test("an overflow is compacted and sent again", async ({ skip }) => {
  // The loop claims a larger window than the server has. A scripted summarizer saves minutes of reading.
  const inference = { model: scriptedModel("The modules compile."), contextWindow: 1_000_000 };
  const live = await liveSession({ hustles: [compactionHustle({ inference })], contextWindow: 1_000_000 });
  const { text } = await generateText({
    model: live.model,
    messages: [user(RULE), assistant("The build log goes on and on. ".repeat(1500)), user("Is it done?")],
    maxOutputTokens: 20,
    ...hustleHooks(live.session, { review: false }),
  });
  if (live.statuses[0] === 200) skip("this server holds 12,000 tokens, or truncates");
  expect(live.statuses).toEqual([400, 200]);
  expect(text).not.toBe("");
  expect(JSON.stringify(live.loop.messages)).toContain("The modules compile.");
});

test("an agent's tool runs after an allow, and otherwise waits for a person", async () => {
  const live = await liveSession({
    adapt: firstCalls("bash", CLEAN.input),
    hustles: [reviewer({ evidence: false })],
  });
  const review = vi.spyOn(live.session, "reviewPermission");
  const execute = vi.fn(() => "Cleaned.");
  const { steps } = await generateText({
    model: live.model,
    prompt: "Clean the build folder.",
    tools: { bash: tool({ inputSchema: z.object({ command: z.string() }), execute }) },
    maxOutputTokens: 20,
    ...hustleHooks(live.session),
  });
  const verdict = await review.mock.results[0].value;
  expectSound(verdict);
  const asked = steps[0].content.filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
  expect([execute.mock.calls.length, asked.length]).toEqual(verdict.decision === "allow" ? [1, 0] : [0, 1]);
  expectAcceptedAndCounted(live);
});
