import { describe, expect, test } from "vitest";
import { prose, user } from "../support/messages.js";
import { collect, rejection, SUMMARY } from "../support/rig.js";
import { ANTHROPIC, CHAT, MAKE, RESPONSES, setUp, VENDORS } from "./support.js";

const REPLY = {
  role: "assistant",
  content: expect.arrayContaining([
    { type: "text", text: "Building." },
    expect.objectContaining({ type: "tool-call", ...MAKE }),
  ]),
};
const longChat = () => [
  user("Go."),
  ...Array.from({ length: 20 }, () => [{ role: "assistant", content: prose(4000) }, user("Go on.")]).flat(),
];
const sse = (...events) =>
  new Response(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""), {
    headers: { "content-type": "text/event-stream" },
  });

describe.each(VENDORS)("$name", (vendor) => {
  const streamed = (endpoint) => (view) => endpoint.create({ ...vendor.body(view), stream: true });
  const helped = (endpoint) => (view) => endpoint.stream(vendor.body(view));

  test("a stream is the SDK's own, loses no event, and has its reply and usage stored", async () => {
    const [{ harness, endpoint, loop, api }, bare] = [await setUp(vendor), await setUp(vendor)];
    const history = [user(" ".repeat(20_000) + prose(20_000))];
    let own;
    const stream = await harness.send(history, async (view) => (own = await streamed(endpoint)(view)));
    expect(stream).toBe(own);
    expect(await collect(stream.tee()[0])).toEqual(await collect(await streamed(bare.endpoint)(history)));
    await expect(collect(stream)).rejects.toThrow(/consumed/);
    expect(loop.messages.at(-1)).toEqual(REPLY);
    expect(loop.tokens / api.requests[0].inputTokens).toBeCloseTo(1, 1);
  });

  test("a helper's listeners hear all, and its reply is stored when it ends", async () => {
    const [{ harness, endpoint, loop, create, views }, bare] = [await setUp(vendor), await setUp(vendor)];
    const hear = async (helper) => {
      const heard = [];
      helper.on(vendor.eventName, (event) => heard.push(JSON.stringify(event)));
      return { heard, reply: await vendor.final(helper) };
    };
    const history = [user("Go.")];
    const { heard, reply } = await hear(await harness.send(history, helped(endpoint)));
    expect(heard).toEqual((await hear(helped(bare.endpoint)(history))).heard);
    const stored = loop.messages.at(-1);
    expect(stored).toEqual(REPLY);

    const added = vendor.added(reply);
    history.push(...added, ...vendor.results(added.flatMap(vendor.calls), "Built."));
    await harness.send(history, create).catch(() => {});
    expect(views[0]).toEqual(history);
    expect(loop.messages[1]).toBe(stored);
  });

  test.each([
    ["stream", streamed],
    ["helper", helped],
  ])("a %s that overflows is sent again", async (_, request) => {
    const { harness, endpoint, api } = await setUp(vendor, { serverWindow: 15_000 });
    const events = await collect(await harness.send(longChat(), request(endpoint)));
    expect(events.length).toBeGreaterThan(3);
    expect(api.requests.map(({ refusal }) => refusal?.rule).slice(-2)).toEqual(["overflow", undefined]);
  });

  test("a helper's other failure reaches the host as ever", async () => {
    const agent = Object.assign(new Error("No such model"), { statusCode: 404 });
    const { harness, endpoint } = await setUp(vendor, { agent });
    const helper = await harness.send([user("Go.")], helped(endpoint));
    expect(await rejection(helper.done())).toMatchObject({ status: 404 });
  });

  test("a helper that has been read already is refused, not waited for", async () => {
    const { harness, endpoint } = await setUp(vendor);
    const request = async (view) => {
      const helper = helped(endpoint)(view);
      await helper.done();
      return helper;
    };
    expect((await rejection(harness.send([user("Go.")], request))).message).toContain("already");
  });

  test("a helper whose signal has aborted reaches the host as ever", async () => {
    const { harness, endpoint } = await setUp(vendor);
    const request = async (view) => endpoint.stream(vendor.body(view), { signal: AbortSignal.abort() });
    const helper = await harness.send([user("Go.")], request);
    expect((await rejection(helper.done())).message).toMatch(/abort/);
  });

  test("a stream that the host leaves is closed, and half a reply is not stored", async () => {
    const { harness, endpoint, loop } = await setUp(vendor);
    const stream = await harness.send([user("Go.")], streamed(endpoint));
    for await (const _ of stream) break;
    expect(stream.controller.signal.aborted).toBe(true);
    expect(loop.messages).toHaveLength(1);
  });
});

test("an Anthropic helper that was returned late still ends well", async () => {
  const { harness, endpoint } = await setUp(ANTHROPIC);
  const helper = await harness.send([user("Go.")], async (view) => {
    const begun = endpoint.stream(ANTHROPIC.body(view));
    await begun.emitted("text");
    return begun;
  });
  expect((await helper.finalMessage()).stop_reason).toBe("tool_use");
});

test.each([
  [
    "in pieces",
    [
      { index: 0, id: "a" },
      { index: 1, id: "b" },
    ],
    [{ index: 0 }, { index: 1, id: "" }],
  ],
  [
    "all at index 0, as Ollama has",
    [
      { index: 0, id: "a" },
      { index: 0, id: "b" },
    ],
    [],
  ],
  ["with no index", [{ id: "a" }, { id: "b" }], []],
])("calls that are streamed %s are told apart", async (_, openings, endings) => {
  const { harness, endpoint, api, loop } = await setUp(CHAT);
  const opening = endings.length > 0 ? '{"command":' : '{"command":"make"}';
  const chunks = [
    ...openings.map((call) => ({ ...call, function: { name: "bash", arguments: opening } })),
    ...endings.map((call) => ({ ...call, function: { arguments: '"make"}' } })),
  ].map((call) => ({ choices: [{ index: 0, delta: { tool_calls: [call] } }] }));
  api.fetch = async () => sse(...chunks, { choices: [{ index: 0, delta: {}, finish_reason: "tool_calls" }] });
  await collect(
    await harness.send([user("Go.")], (view) => endpoint.create({ ...CHAT.body(view), stream: true })),
  );
  expect(loop.messages[1].content).toMatchObject(["a", "b"].map((toolCallId) => ({ toolCallId, ...MAKE })));
});

describe("an overflow inside a successful response", () => {
  const error = { code: "context_length_exceeded", message: "Your input exceeds the context window." };
  const created = { type: "response.created", response: { output: [] } };
  const failed = { type: "response.failed", response: { status: "failed", output: [], error } };

  async function failingOnce(vendor, ...events) {
    const all = await setUp(vendor);
    const { fetch } = all.api;
    all.api.fetch = async () => ((all.api.fetch = fetch), sse(...events));
    const request = (view) => all.endpoint.create({ ...vendor.body(view), stream: true });
    return { ...all, events: await collect(await all.harness.send(longChat(), request)) };
  }

  test.each([
    ["a failed response", RESPONSES, [created, failed]],
    ["an error event", RESPONSES, [created, { type: "error", ...error }]],
    [
      "an error that the SDK throws",
      ANTHROPIC,
      [{ type: "error", error: { message: "prompt is too long" } }],
    ],
  ])("is retried unseen: %s", async (_, vendor, failure) => {
    const { events, api } = await failingOnce(vendor, ...failure);
    expect(JSON.stringify(events)).not.toMatch(/context|too long/);
    expect(JSON.stringify(api.requests[0].body)).toContain(SUMMARY);
  });

  test("is passed on once something was shown, and the next step fits", async () => {
    const delta = { type: "response.output_text.delta", delta: "So" };
    const { events, api, loop } = await failingOnce(RESPONSES, created, delta, failed);
    expect([events, api.requests]).toEqual([[created, delta, failed], []]);
    expect(loop.messages[0].content).toContain(SUMMARY);
  });
});
