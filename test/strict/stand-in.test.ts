import { createOpenAI } from "@ai-sdk/openai";
import { generateText, isStepCount, streamText, tool } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { assistant, call, prose, user } from "../support/messages.js";
import { httpError } from "../support/rig.js";
import { serve } from "./serve.js";
import { API_NAMES, standIn } from "./stand-in.js";

const tools = { look: tool({ inputSchema: z.object({ at: z.string() }), execute: ({ at }) => `Saw ${at}` }) };
const look = (at) => ({ toolName: "look", input: { at } });

describe.each(API_NAMES)("%s, through its provider package", (name) => {
  test.each([
    ["whole", generateText],
    ["streamed", streamText],
  ])("carries an agent's loop, %s", async (_, run) => {
    const script = [
      { reasoning: "Two places.", text: "Looking.", calls: [look("a"), look("b")] },
      ({ text, round }) => `${text.match(/Saw \w/g).join()} in round ${round}`,
    ];
    const api = standIn(name, { script });
    const result = await run({ model: api.model, tools, prompt: "Look around", stopWhen: isStepCount(3) });
    expect(await result.text).toBe("Saw a,Saw b in round 1");
    expect(api.refusals).toEqual([]);
    const steps = await result.steps;
    expect(steps[0].reasoningText).toBe(name === "openai-chat" ? undefined : "Two places.");
    expect(steps.map(({ usage }) => usage.inputTokens)).toEqual(
      api.requests.map(({ inputTokens }) => inputTokens),
    );
  });

  test("send tells whether messages were accepted, and by which rule they were not", async () => {
    const api = standIn(name, { contextWindow: 100 });
    const { reply } = await api.send([user("Hi")]);
    expect(await api.send([user("Hi"), ...reply, user("More")])).toMatchObject({ accepted: true });
    expect(await api.send([user(prose(1000))])).toMatchObject({ accepted: false, rule: "overflow" });
    expect(await api.send([user("Hi"), assistant(call("a")), user("Well?")])).toMatchObject({
      rule: "ai-sdk",
    });
  });

  test("a script can stop at the length limit, or fail with a status", async () => {
    const { model } = standIn(name, { script: [{ text: "Half", finishReason: "length" }, httpError(503)] });
    const ask = () => generateText({ model, prompt: "Hi", maxRetries: 0 });
    expect((await ask()).finishReason).toBe("length");
    await expect(ask()).rejects.toMatchObject({ statusCode: 503, message: "HTTP 503" });
  });
});

test("Anthropic's reasoning holds only under the messages that it followed", async () => {
  const api = standIn("anthropic", { script: { reasoning: "Hm.", text: "Hello" } });
  const { reply } = await api.send([user("Hi")]);
  expect(await api.send([user("Hi"), ...reply, user("More")])).toMatchObject({ accepted: true });
  expect(await api.send([user("A summary"), ...reply, user("More")])).toMatchObject({
    rule: "signature-prefix",
  });
});

test("an account with no retention can continue only from encrypted reasoning", async () => {
  const api = standIn("openai-responses", { zeroRetention: true });
  const twoTurns = async (settings?) => {
    const { reply } = await api.send([user("Hi")], settings);
    return api.send([user("Hi"), ...reply, user("More")], settings);
  };
  expect(await twoTurns()).toMatchObject({ rule: "item-not-stored" });
  expect(await twoTurns({ providerOptions: { openai: { store: false } } })).toMatchObject({ accepted: true });
});

test("a stand-in also answers on a loopback port", async () => {
  const baseURL = `${await serve(standIn("openai-chat", { script: "Hello" }))}/v1`;
  const model = createOpenAI({ baseURL, apiKey: "test" }).chat("gpt-4.1");
  expect(await streamText({ model, prompt: "Hi" }).text).toBe("Hello");
});
