import { describe, expect, test } from "vitest";
import { anthropicCache, openaiCache } from "../../bench/bill/caches.js";
import { costOf, PROVIDERS } from "../../bench/bill/providers.js";
import { replay } from "../../bench/bill/replay.js";
import { syntheticTranscript } from "../../bench/bill/synthetic.js";
import { stage } from "../../bench/bill/transcript.js";
import { assistant, call, result, tool, user } from "../support/messages.js";

/** Text of exactly `count` tokens. */
const words = (count, word = "cat") => ` ${word}`.repeat(count);

function accepting(meter) {
  return (...request) => {
    const { remember, ...usage } = meter(...request);
    remember();
    return usage;
  };
}

describe("Anthropic's cache", () => {
  const text = (count, word?) => ({ type: "text", text: words(count, word) });
  const mark = (block) => ({ ...block, cache_control: { type: "ephemeral" } });
  const newCache = () => {
    const meter = accepting(anthropicCache());
    return (content, rest?) => meter(undefined, { messages: [{ role: "user", content }], ...rest });
  };

  test("writes up to the last mark, and reads it back under a later one", () => {
    const send = newCache();
    expect(send([mark(text(2000)), text(10)])).toEqual({ inputTokens: 2010, cacheRead: 0, cacheWrite: 2000 });
    expect(send([text(2000), mark(text(50))])).toEqual({
      inputTokens: 2050,
      cacheRead: 2000,
      cacheWrite: 50,
    });
  });

  test("reads nothing with no mark, nor from a prefix that had none", () => {
    const send = newCache();
    send([text(2000), mark(text(10))]);
    expect(send([text(2000), text(10)])).toMatchObject({ cacheRead: 0, cacheWrite: 0 });
    expect(send([text(2000), mark(text(10, "dog"))]).cacheRead).toBe(0);
  });

  test("keeps no prefix under 1,024 tokens", () => {
    expect([1023, 1024].map((count) => newCache()([mark(text(count))]).cacheWrite)).toEqual([0, 1024]);
  });

  test.each([
    [19, 2000],
    [20, 0],
  ])("a mark %i blocks later reads %i tokens", (distance, read) => {
    const send = newCache();
    send([mark(text(2000))]);
    const between = Array.from({ length: distance - 1 }, () => text(1));
    expect(send([text(2000), ...between, mark(text(1))]).cacheRead).toBe(read);
  });

  test("other tools void everything; another tool choice or thinking setting voids the messages", () => {
    const send = newCache();
    const read = (changes?) => send([mark(text(500))], { system: [mark(text(2000))], ...changes }).cacheRead;
    read();
    expect(read({ tool_choice: { type: "auto" } })).toBe(2500);
    expect(read({ tool_choice: { type: "none" } })).toBe(2000);
    expect(read({ thinking: { type: "adaptive" } })).toBe(2000);
    expect(read({ tools: [{ name: "f", input_schema: {} }] })).toBe(0);
  });
});

describe("OpenAI's cache", () => {
  const newCache = () => {
    const meter = accepting(openaiCache());
    return (text, prompt_cache_key?) => meter({ prompt: [user(text)] }, { prompt_cache_key }).cacheRead;
  };

  test("reads a common prefix that ends inside a message, from 1,024 tokens", () => {
    const send = newCache();
    expect(send(words(2000))).toBe(0);
    // The role is one token.
    expect(send(words(1023) + words(500, "dog"))).toBe(1024);
    expect(send(words(1022) + words(500, "dog"))).toBe(0);
    expect(send(words(2000))).toBe(2001);
  });

  test("is not shared between cache keys", () => {
    const send = newCache();
    expect(["a", "b", "a"].map((key) => send(words(2000), key))).toEqual([0, 0, 2001]);
  });
});

test("a call costs its fresh, read, written and output tokens, each at its price", () => {
  const usage = { inputTokens: 1110, cacheRead: 1000, cacheWrite: 100, outputTokens: 2 };
  expect(costOf(usage, PROVIDERS.anthropic.prices)).toBe(10 + 100 + 125 + 10);
  expect(costOf({ ...usage, cacheWrite: 0 }, PROVIDERS.openai.prices)).toBe(110 + 100 + 16);
});

test.each(["anthropic", "openai"])(
  "on %s, the agent's own request with a task at its end is billed as a cached summary",
  async (name) => {
    const transcript = stage([
      user(words(3000)),
      assistant(call("a", { command: "ls" })),
      tool(result("a", "ok")),
      assistant("Done."),
    ]);
    let last;
    const start = ({ model }) => {
      const doGenerate = (params) => model.doGenerate((last = params));
      const prepareStep = async ({ initialMessages, responseMessages }) => {
        if (last) {
          await model.doGenerate({
            ...last,
            prompt: [...last.prompt, user([{ type: "text", text: "Sum up." }])],
          });
        }
        const watched = Object.create(model, { doGenerate: { value: doGenerate } });
        return { model: watched, messages: [...initialMessages, ...responseMessages] };
      };
      return { name: "repeating", hooks: () => ({ prepareStep, toolApproval() {} }) };
    };
    const bill = await replay(transcript, PROVIDERS[name], start);
    expect(bill).toMatchObject({
      agent: { calls: 2 },
      summary: { calls: 1, outputTokens: 1500 },
      withoutModel: 1,
    });
    expect(bill.summary.cacheRead / bill.summary.inputTokens).toBeGreaterThan(0.99);
  },
);

test("a seed gives one synthetic transcript", () => {
  expect(syntheticTranscript(1)).toEqual(syntheticTranscript(1));
  expect(syntheticTranscript(1)).not.toEqual(syntheticTranscript(2));
});
