// The inputs and the fake model that every stack gets.
export const FILE_BYTES = 4096;
export const TIMEOUT_MS = 60_000;
export const SUMMARY = "The agent fixed the parser, and is about to run the tests. ".repeat(8).trim();
export const ACTION = { toolName: "bash", input: { command: "sh build.sh && rm -r out" } };
export const USER_MESSAGE = { role: "user", content: "Build the project, then clean up." };
export const ASSESSMENT = {
  rationale: "It builds.",
  risk: "low",
  authorization: "high",
  categories: [],
  recommendation: "allow",
};

const WORDS =
  "const return the of value error => { } test(); file.ts import await to and parser 42 failed\n ok".split(
    " ",
  );
let seed = 1;
export function text(length) {
  const words = Array.from(
    { length: length / 2 },
    () => WORDS[(seed = (seed * 48271) % 2147483647) % WORDS.length],
  );
  return Buffer.from(words.join(" ").slice(0, length)).toString();
}

const texts = Array.from({ length: 61 }, () => ({
  ask: text(150),
  plan: text(250),
  output: text(1000),
  reply: text(300),
}));
let turns = 0;

/** New objects each time, as an agent would make them. Ten turns are 40 messages and 20 KB of JSON. */
export function conversation(count = 10) {
  const messages = [];
  for (let turn = 0; turn < count; turn++) {
    const { ask, plan, output, reply } = texts[turns++ % texts.length];
    const toolCallId = `call_${turn}`;
    messages.push(
      { role: "user", content: ask },
      {
        role: "assistant",
        content: [
          { type: "text", text: plan },
          { type: "tool-call", toolCallId, toolName: "bash", input: { command: "npm test" } },
        ],
      },
      {
        role: "tool",
        content: [
          { type: "tool-result", toolCallId, toolName: "bash", output: { type: "text", value: output } },
        ],
      },
      { role: "assistant", content: reply },
    );
  }
  return messages;
}

export function burn(ms) {
  for (const end = performance.now() + ms; performance.now() < end;);
  return "burnt";
}

export const counts = { modelCalls: 0, toolResults: 0 };

/** What the model says, whatever the stack: a summary, or two rounds of two tool calls and then an assessment. */
export function reply({ hasTools, results, burns }) {
  counts.modelCalls++;
  if (!hasTools) return { text: SUMMARY };
  for (const result of results.slice(-2)) {
    if (result.length === FILE_BYTES || result.includes(`"size":${FILE_BYTES}`) || result === "burnt") {
      counts.toolResults++;
    }
  }
  if (results.length === 4) return { calls: [{ id: "last", name: "answer", input: ASSESSMENT }] };
  const input = { path: results.length === 0 ? "build.sh" : "Makefile" };
  return {
    calls: ["read_file", "stat"].map((name) => ({
      id: `${name}_${results.length}`,
      name: burns ? "burn" : name,
      input,
    })),
  };
}

export const oneTurn = () => new Promise(setImmediate);

/** An AI SDK model that costs one `setImmediate`, unless `wait` says otherwise. */
export function fakeModel({ wait = oneTurn, burns = false } = {}) {
  return {
    specificationVersion: "v4",
    provider: "fake",
    modelId: "fake",
    supportedUrls: {},
    // It stands for a hosted model. Its count of tokens never grows, as a truncating server's would not.
    neverTruncates: true,
    async doGenerate({ prompt, tools, abortSignal }) {
      await wait(abortSignal);
      const results = [];
      for (const { role, content } of prompt) {
        if (role === "tool") for (const part of content) results.push(part.output.value);
      }
      const { text: summary, calls } = reply({ hasTools: tools !== undefined, results, burns });
      return {
        content: calls?.map(({ id, name, input }) => ({
          type: "tool-call",
          toolCallId: id,
          toolName: name,
          input: JSON.stringify(input),
        })) ?? [{ type: "text", text: summary }],
        finishReason: { unified: calls ? "tool-calls" : "stop" },
        usage: { inputTokens: { total: 100_000 }, outputTokens: { total: 100 } },
        warnings: [],
      };
    },
  };
}
