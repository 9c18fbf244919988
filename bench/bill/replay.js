// Runs a transcript again under `generateText`, against a stand-in whose agent says what the transcript says and
// whose tools only return what it recorded. A stack takes part through the AI SDK's hooks.
import { generateText, isStepCount, jsonSchema, tool } from "ai";
import { assessment } from "hustle-runtime/testing";
import { decode } from "gpt-tokenizer";
import { standIn } from "../../test/strict/stand-in.js";
import { tokensOf } from "./caches.js";
import { costOf, marked } from "./providers.js";

export const WINDOW = 128_000;
export const COMPACT_AT = 0.8 * WINDOW;
const SUMMARY_TOKENS = 1500;
const NOTE =
  "The agent changed the files that the user named, ran the build, and has more of the same to do. ";
const SUMMARY = decode(tokensOf(NOTE.repeat(SUMMARY_TOKENS / 10)).slice(0, SUMMARY_TOKENS));
const VERDICT = assessment({
  rationale:
    "This is an ordinary step of the work that the user asked for, inside the workspace and easy to undo.",
});

const newTotal = () => ({ calls: 0, inputTokens: 0, cacheRead: 0, cacheWrite: 0, outputTokens: 0, cost: 0 });

export async function replay(transcript, provider, start) {
  const totals = { agent: newTotal(), review: newTotal(), summary: newTotal() };
  const counts = { toolCalls: 0, withoutModel: 0, asked: 0 };
  const history = [];
  const results = new Map();
  let steps = [];
  let pending = [];
  /** What the agent's next request ends with: the user's text, or nothing for a tool's result. */
  let awaited;
  /** What a call to the model is for while one of the stack's hooks runs. */
  let purpose;

  // A summary request may repeat the agent's own, tools and all, but it cannot end as the agent's does.
  function purposeOf({ prompt }) {
    const last = prompt.at(-1).content.at(-1);
    const isAgent =
      awaited === undefined ? last.type === "tool-result" : last.text?.endsWith(awaited.slice(-200));
    return purpose ?? (isAgent ? "agent" : "summary");
  }

  const answers = {
    agent() {
      const step = steps.shift();
      pending = [...step.calls];
      awaited = undefined;
      return step;
    },
    review: ({ tools, responseFormat }) => (tools || responseFormat ? VERDICT : { text: "0.01" }),
    summary: () => ({ text: SUMMARY }),
  };

  function script(call) {
    const kind = purposeOf(call);
    const { text, calls = [], answer } = answers[kind](call);
    const output = [
      text,
      JSON.stringify(answer),
      ...calls.map(({ toolName, input }) => toolName + JSON.stringify(input)),
    ];
    const { remember, ...input } = call.usage;
    const usage = { ...input, outputTokens: tokensOf(output.join("")).length };
    remember();
    const added = { ...usage, calls: 1, cost: costOf(usage, provider.prices) };
    for (const [name, value] of Object.entries(added)) totals[kind][name] += value;
    return { text, calls, answer, usage };
  }

  const { model } = standIn(provider.api, {
    script,
    modelId: provider.modelId,
    meter: provider.newCache(),
    contextWindow: WINDOW,
    record: false,
    // OpenAI refuses every review of 0.1.0's for this, and then there would be nothing to compare with.
    waived: ["schema-pattern"],
  });
  const stack = await start({ ...transcript, model, provider });

  async function during(kind, hook) {
    purpose = kind;
    try {
      return await hook();
    } finally {
      purpose = undefined;
    }
  }

  const agentHooks = (hooks) => ({
    ...hooks,
    async prepareStep(step) {
      const prepared = await during("summary", () => hooks.prepareStep(step));
      return { ...prepared, messages: withMarks(prepared.messages) };
    },
    // The transcript shows that the call ran, so whoever is asked approves.
    async toolApproval(approval) {
      results.set(approval.toolCall.toolCallId, pending.shift().result);
      const before = totals.review.calls;
      const status = await during("review", () => hooks.toolApproval(approval));
      counts.toolCalls++;
      if (totals.review.calls === before) counts.withoutModel++;
      if ((status?.type ?? status) === "user-approval") counts.asked++;
      return "not-applicable";
    },
  });

  const execute = (_, { toolCallId }) => results.get(toolCallId);
  const tools = Object.fromEntries(
    Object.entries(transcript.schemas).map(([name, schema]) => [
      name,
      tool({ inputSchema: jsonSchema(schema), execute }),
    ]),
  );

  try {
    for (const turn of transcript.turns) {
      history.push(...turn.said.map((content) => ({ role: "user", content })));
      steps = [...turn.steps];
      awaited = turn.said.at(-1);
      const { responseMessages } = await generateText({
        model,
        tools,
        instructions: marked({ role: "system", content: transcript.instructions }),
        messages: [...history],
        providerOptions: provider.settings("agent"),
        stopWhen: isStepCount(steps.length),
        maxRetries: 0,
        ...agentHooks(stack.hooks()),
      });
      if (steps.length > 0) {
        throw new Error(`${stack.name}: a request of the agent's was taken for a side call`);
      }
      history.push(...responseMessages);
    }
  } finally {
    await stack.stop?.();
  }
  return { stack: stack.name, ...totals, ...counts };
}

/** Marks the end of this request, and that of the one before, which a step of many calls would put out of reach. */
function withMarks(messages) {
  const previousEnd = messages.findLastIndex(({ role }) => role === "assistant") - 1;
  return messages.map((message, at) =>
    at === previousEnd || at === messages.length - 1 ? marked(message) : message,
  );
}
