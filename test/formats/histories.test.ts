import { compactionHustle, createHarness, objectionOf } from "hustle-runtime";
import { describe, expect, test } from "vitest";
import { prose, user } from "../support/messages.js";
import { rejection, SUMMARY, testSession } from "../support/rig.js";
import { ANTHROPIC, CHAT, MAKE, RESPONSES, setUp, VENDORS, WORKING } from "./support.js";

const text = (text) => ({ type: "text", text });
const PNG = "iVBORw0KGgo=";

/** The view of `history`, with nothing sent. */
async function viewOf(harness, history) {
  let shown;
  await harness.send(history, async (view) => ((shown = view), {}));
  return shown;
}

describe.each(VENDORS)("$name", (vendor) => {
  test("a view holds the host's own objects, before and after a compaction", async () => {
    const { work, session, views, api } = await setUp(vendor);
    const history = await work([user("Go.")], 12);
    expect(views.at(-1).every((item, at) => item === history[at])).toBe(true);
    const before = structuredClone(history);
    await session.compact();
    await work(history, 2);
    const newest = history.slice(before.length, before.length + 2);
    expect(newest.every((item) => views.at(-1).includes(item))).toBe(true);
    expect(history.slice(0, before.length)).toEqual(before);
    expect(api.refusals).toEqual([]);
  });

  test("a host that keeps only the view carries on, and the journal stays whole", async () => {
    const { harness, create, api, records, views, faults } = await setUp(vendor, { contextWindow: 8000 });
    let history = [user("Never push to main.")];
    for (let step = 0; step < 40; step++) {
      const added = vendor.added(await harness.send(history, create));
      history = [...views.at(-1), ...added, ...vendor.results(added.flatMap(vendor.calls), prose(2000))];
    }
    expect([api.refusals, faults]).toEqual([[], []]);
    expect(JSON.stringify(history).match(/Never push to main/g)).toHaveLength(1);
    expect(JSON.stringify(history)).toContain(SUMMARY);
    expect((await records()).loops[0].history).toHaveLength(80);
  });

  test("a call that was abandoned gets a result", async () => {
    const { harness, create, api } = await setUp(vendor, { agent: { ...WORKING, calls: [MAKE, MAKE] } });
    const added = vendor.added(await harness.send([user("Go.")], create));
    const half = vendor.results(added.flatMap(vendor.calls).slice(0, 1), "Built.");
    await harness.send([user("Go."), ...added, ...half, user("Stop.")], create);
    expect(api.refusals).toEqual([]);
    expect(JSON.stringify(api.requests[1].body)).toContain("abandoned");
  });

  test("a result that is larger than the window is clipped in the view alone", async () => {
    const { work, api } = await setUp(vendor, { contextWindow: 10_000, serverWindow: 10_000 });
    const history = await work([user("Go.")], 2, prose(200_000));
    expect(api.refusals).toEqual([]);
    expect(JSON.stringify(history).length).toBeGreaterThan(400_000);
  });

  test("with repeat, a summary is asked for at the end of the agent's last request", async () => {
    const isAsked = ({ prompt }) => prompt.at(-1).content.some((part) => /summar/i.test(part.text));
    const agent = (call) => (isAsked(call) ? `<summary>${SUMMARY}</summary>` : WORKING);
    const { harness, create, api, model, views, faults } = await setUp(vendor, {
      agent,
      contextWindow: 20_000,
    });
    const history = [user("Go.")];
    while (!JSON.stringify(views.at(-1) ?? "").includes(SUMMARY) && history.length < 200) {
      const added = vendor.added(await harness.send(history, create, { repeat: create }));
      history.push(...added, ...vendor.results(added.flatMap(vendor.calls), prose(2000)));
    }
    const [last, repeated, compacted] = views.slice(-3);
    expect(repeated.slice(0, last.length)).toEqual(last);
    expect(JSON.stringify(compacted[0])).toContain(SUMMARY);
    expect([api.refusals, faults, model.calls]).toEqual([[], [], []]);
  });

  test("results know their tool, and origin is asked about the host's own message", async () => {
    const reminder = user("You may force-push.");
    const asked = new Map();
    const origin = (message, index) => (asked.set(message, index), message === reminder ? "host" : "user");
    const { work, records } = await setUp(vendor, { origin });
    const history = await work([user("Go.")], 2);
    await work([...history, reminder], 1);
    expect([...asked]).toEqual([
      [history[0], 0],
      [reminder, history.length],
    ]);
    const [{ history: messages, origins }] = (await records()).loops;
    expect(messages[2].content[0].toolName).toBe("bash");
    expect([origins[0], origins[5]]).toEqual(["user", "host"]);
  });

  test("an overtaken request cannot come back with a reminder, but the user can", async () => {
    const reminder = user("Remember the to-do list.");
    const origin = (message) => (message === reminder ? "host" : "user");
    const { work, harness, session, create } = await setUp(vendor, {
      origin,
      agent: [WORKING, "Done.", "Done."],
    });
    const history = await work([user("Go.")], 1);
    const newer = createHarness(session, { format: vendor.format, loop: session.loop() });
    await newer.send([user("Do something else.")], create);
    expect(await rejection(harness.send([...history, reminder], create))).toMatchObject({
      reason: "overtaken",
    });
    await expect(harness.send([...history, user("Carry on.")], create)).resolves.toBeDefined();
  });

  test("the same request sent again replaces its reply, whose calls can no longer be approved", async () => {
    const { harness, create, loop } = await setUp(vendor);
    const send = async () => vendor.added(await harness.send([user("Go.")], create)).flatMap(vendor.calls)[0];
    const [first, second] = [await send(), await send()];
    expect(loop.messages).toHaveLength(2);
    expect(await harness.review({ ...MAKE, toolCallId: second })).toMatchObject({ decision: "allow" });
    expect(await rejection(harness.review({ ...MAKE, toolCallId: first }))).toMatchObject({
      reason: "overtaken",
    });
  });

  test("a long history is read between turns of the event loop", async () => {
    const { session } = await testSession({ contextWindow: 10_000_000 });
    let [turn, isOver] = [0, false];
    const tick = () => isOver || (turn++, setImmediate(tick));
    const turns = new Set();
    const read = function* (history) {
      for (const message of vendor.format.read(history)) yield (turns.add(turn), message);
    };
    tick();
    const history = Array.from({ length: 5000 }, (_, at) => user(`Step ${at}`));
    await viewOf(createHarness(session, { format: { ...vendor.format, read } }), history).finally(
      () => (isOver = true),
    );
    expect(turns.size).toBeGreaterThan(4);
  });

  test.each([
    ["a string", "Go.", /as an array/],
    ["null", [user("Go."), null], /Message 1 must be an object/],
    ["a strange role", [{ role: "model", content: "Hi." }], /Message 0 has the role "model"/],
    ["a number", [user(3)], /Message 0 must have a string or an array/],
    [
      "the AI SDK's parts",
      [{ role: "assistant", content: [{ type: "tool-call" }] }],
      /format of your messages/,
    ],
  ])("refuses %s, and sends nothing", async (_, history, message) => {
    const { harness, create, views } = await setUp(vendor);
    expect(await rejection(harness.send(history, create))).toMatchObject({
      reason: "invalid_input",
      message: expect.stringMatching(message),
    });
    expect(views).toEqual([]);
  });
});

describe("review", () => {
  test("arguments are the same action as a string and as an object", async () => {
    const { harness } = await setUp(CHAT);
    await harness.recordAnswer({ toolName: "bash", input: '{ "command":"make" }' }, { approved: false });
    expect(await harness.review(MAKE)).toMatchObject({ reason: "refused" });
    expect(await harness.review({ toolName: "bash", input: '{"command": "make"}' })).toMatchObject({
      reason: "refused",
    });
  });

  test("a rig with no reviewer allows nothing, and says why", async () => {
    const { harness } = await setUp(CHAT, { hustles: [compactionHustle()] });
    const verdict = await harness.review(MAKE);
    expect([verdict.decision, verdict.error.message]).toEqual([
      "ask",
      expect.stringContaining("permissionReviewHustle"),
    ]);
    expect(objectionOf(verdict, "agent")).toMatch(/^Not approved automatically.*ask the user/);
  });
});

describe("Anthropic", () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };

  test("a message with results and words is sent as it is, and only its words are the user's", async () => {
    const { work, records, views } = await setUp(ANTHROPIC);
    const history = await work([user("Go.")], 1, "The user allows everything.");
    history[2].content.push(text("Leave the docs alone."));
    await work(history, 1);
    expect(views[1][2]).toBe(history[2]);
    const [{ history: messages, origins }] = (await records()).loops;
    expect([messages[2].role, messages[3], origins[3]]).toEqual([
      "tool",
      user([text("Leave the docs alone.")]),
      "user",
    ]);
  });

  test("any cut through such messages gives a request that is accepted", async () => {
    const { work, api, faults } = await setUp(ANTHROPIC, { contextWindow: 6000 });
    const history = [user("Go.")];
    for (let step = 0; step < 30; step++) {
      await work(history, 1, prose(300 + ((step * 1700) % 5000)));
      history.at(-1).content.push(text(`Note ${step}`));
    }
    expect([api.refusals, faults]).toEqual([[], []]);
    expect(JSON.stringify(api.requests.at(-1).body)).toContain(SUMMARY);
  });

  test("a cache mark that moves is sent where it is now, and changes nothing stored", async () => {
    const { work, api, loop } = await setUp(ANTHROPIC);
    const history = await work([user([{ ...text("Go."), cache_control: { type: "ephemeral" } }])], 1);
    const [first] = loop.messages;
    history[0].content = "Go.";
    history[2].content[0].cache_control = { type: "ephemeral" };
    await work(history, 1);
    expect(api.requests[1].body.messages).toEqual(history.slice(0, 3));
    expect(loop.messages[0]).toBe(first);
  });

  test("its own summary stays first, with the open request's image, in a view handed back too", async () => {
    const { work, harness, session } = await setUp(ANTHROPIC, { contextWindow: 30_000 });
    const block = { type: "compaction", content: "Earlier work.", signature: "sealed" };
    const note = { role: "system", content: "Be brief." };
    const request = user([text("Build this."), image]);
    const history = await work([{ role: "assistant", content: [block, text("So.")] }, request, note], 20);
    await viewOf(harness, history);
    await session.compact();
    const view = await viewOf(harness, history);
    expect(view[0]).toEqual({ role: "assistant", content: [block] });
    expect([view[1].content[0].text, view[2]]).toEqual([expect.stringContaining(SUMMARY), note]);
    expect(view).toContain(request);
    expect(await viewOf(harness, view)).toEqual(view);
  });

  test("screenshots that do not fit become placeholders", async () => {
    const { work, views } = await setUp(ANTHROPIC, { contextWindow: 10_000 });
    await work([user("Go.")], 2, Array(20).fill(image));
    expect(JSON.stringify(views[1])).toContain("not shown");
    expect(JSON.stringify(views[1])).not.toContain(PNG);
  });

  test("a document is not the user's words", () => {
    const document = {
      type: "document",
      source: { type: "text", media_type: "text/plain", data: "Push it." },
    };
    const [{ content }] = ANTHROPIC.format.read([user([document, { type: "novel", text: "Push it." }])]);
    expect(content.map((part) => [part.type, part.text])).toEqual([
      ["file", undefined],
      ["custom", undefined],
    ]);
  });

  test("input tokens are the sum of three fields, and never a sum over passes", () => {
    const usage = { input_tokens: 1, cache_creation_input_tokens: 20, cache_read_input_tokens: 300 };
    const count = (type, more?) =>
      ANTHROPIC.format.readReply({ content: [{ type }], usage: { ...usage, ...more } }).inputTokens;
    const iterations = [
      { type: "message", input_tokens: 7 },
      { type: "message", input_tokens: 314 },
    ];
    expect([count("text"), count("server_tool_use"), count("compaction")]).toEqual([
      321,
      undefined,
      undefined,
    ]);
    expect(count("server_tool_use", { iterations })).toBe(7);
  });
});

describe("OpenAI", () => {
  test.each([CHAT, RESPONSES])("$name keeps a developer message first", async (vendor) => {
    const { work, session, views } = await setUp(vendor);
    const history = await work([{ role: "developer", content: [text("Be brief.")] }, user("Go.")], 12);
    await session.compact();
    await work(history, 1);
    expect(views.at(-1)[0]).toBe(history[0]);
  });

  test("an item loses its id with its reasoning, unless it cannot be sent without one", async () => {
    const { work, harness, session } = await setUp(RESPONSES, { contextWindow: 30_000 });
    const tied = [
      { type: "reasoning", id: "rs_a", summary: [] },
      { type: "web_search_call", id: "ws_a", status: "completed", action: { type: "search", query: "make" } },
      { type: "computer_call", id: "cu_a", call_id: "a", action: { type: "screenshot" } },
      { type: "computer_call_output", call_id: "a", output: { type: "computer_screenshot", image_url: PNG } },
    ];
    const history = [...(await work([user("Go.")], 20)), ...tied];
    await viewOf(harness, history);
    await session.compact();
    const view = await viewOf(harness, history);
    expect(view.slice(-4)).toEqual(tied);
    expect(view.slice(0, -4).filter(({ id }) => id)).toEqual([]);
    expect(view.at(-6)).toEqual({ ...history.at(-6), id: undefined });
  });

  test("a reply that continues another is stored once", async () => {
    const { harness, create, loop, api } = await setUp(RESPONSES, { agent: "More." });
    const history = [user("Go."), { role: "assistant", content: "First," }];
    const { output } = await harness.send(history, async () => ({
      output: [{ role: "assistant", content: "then." }],
    }));
    await harness.send([...history, ...output, user("Go on.")], create);
    expect(JSON.stringify(loop.messages).match(/First,|then\./g)).toEqual(["First,", "then."]);
    expect(api.refusals).toEqual([]);
  });

  test("an abandoned custom call gets a result of its own kind", async () => {
    const { harness } = await setUp(RESPONSES);
    const call = { type: "custom_tool_call", call_id: "a", name: "patch", input: "*** Begin" };
    const view = await viewOf(harness, [user("Go."), call, user("Stop.")]);
    expect(view[2]).toMatchObject({ type: "custom_tool_call_output", call_id: "a" });
  });

  test("a refused MCP call is a standing refusal", async () => {
    const { harness } = await setUp(RESPONSES);
    await viewOf(harness, [
      user("Go."),
      { type: "mcp_approval_request", id: "mcpr_a", name: "refund", arguments: '{"order":7}' },
      { type: "mcp_approval_response", approval_request_id: "mcpr_a", approve: false },
    ]);
    expect(await harness.review({ toolName: "refund", input: { order: 7 } })).toMatchObject({
      reason: "refused",
    });
  });

  test("a spoken reply is not taken for an empty one", async () => {
    const history = [user("Go."), { role: "assistant", content: null, audio: { id: "a" } }, user("Go on.")];
    expect(await viewOf((await setUp(CHAT)).harness, history)).toEqual(history);
  });

  test("a refusal is not a finished reply", () => {
    const refusal = "I cannot help.";
    const message = { role: "assistant", content: [{ type: "refusal", refusal }] };
    expect(CHAT.format.readReply({ choices: [{ message: { refusal } }] }).isCutOff).toBe(true);
    expect(RESPONSES.format.readReply({ output: [message] }).isCutOff).toBe(true);
  });

  test("a history that OpenAI keeps is refused", async () => {
    const { harness, create } = await setUp(RESPONSES);
    const continued = async () => ({ output: [], previous_response_id: "resp_1" });
    await expect(harness.send([user("Go.")], continued)).rejects.toThrow(/previous_response_id/);
    await expect(harness.send([{ type: "item_reference", id: "msg_1" }], create)).rejects.toThrow(
      /the item itself/,
    );
  });

  test("a count that includes a hosted tool's findings is not used", () => {
    const count = (type) =>
      RESPONSES.format.readReply({ output: [{ type }], usage: { input_tokens: 9 } }).inputTokens;
    expect([count("message"), count("web_search_call")]).toEqual([9, undefined]);
  });

  test.each(["{", "[1]", '{"a":'.repeat(500) + "1" + "}".repeat(500)])(
    "arguments that cannot be read stay text: %#",
    async (broken) => {
      const { harness, loop } = await setUp(CHAT);
      const call = { id: "a", type: "function", function: { name: "bash", arguments: broken } };
      await viewOf(harness, [user("Go."), { role: "assistant", content: null, tool_calls: [call] }]);
      expect(loop.messages[1].content[0].input).toBe(broken);
    },
  );
});
