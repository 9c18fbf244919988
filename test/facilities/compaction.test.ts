import { compactionHustle, permissionReviewHustle } from "hustle-runtime";
import { describe, expect, test, vi } from "vitest";
import {
  assistant,
  call,
  orphans,
  partsOf,
  prose,
  result,
  system,
  tool,
  toolSteps,
  user,
  workLog,
} from "../support/messages.js";
import { agreeable, gate, heldAt, httpError, LS, rejection, SUMMARY, testSession } from "../support/rig.js";

const keepOnlyLast = { keepRecentTokens: 0 };
const inputOf = (modelCall) => modelCall.prompt[1].content[0].text;
const allInput = (model) => model.calls.map(inputOf).join("");
const smallInput = (inputBytes, overrides = {}) => [
  compactionHustle({ limits: { inputBytes }, ...overrides }),
  permissionReviewHustle(),
];

async function compacted(messages, options = {}, request?) {
  const context = await testSession({ messages, ...options });
  return { ...context, result: await context.session.compact(request), view: context.loop.messages };
}

test("the view becomes system messages, a framed summary with the user's words, and the recent tail", async () => {
  const messages = [
    system("Be brief."),
    ...workLog(),
    system("Mind the tests."),
    ...toolSteps(20, { from: 20 }),
  ];
  const { session, loop } = await testSession({ messages });
  const events = [];
  for (const name of ["compacted", "usage"]) session.on(name, (event) => events.push(event));
  const outcome = await session.compact();
  const [first, second, summary, ...tail] = loop.messages;
  expect([first, second]).toEqual([system("Be brief."), system("Mind the tests.")]);
  expect(summary).toMatchObject({
    role: "user",
    summary: true,
    content: expect.stringMatching(/^\[Record of the earlier conversation.*not a new request/),
  });
  expect(summary.content).toContain(
    `${SUMMARY}\n</summary>\n\nThe user's own words, oldest first:\n<user>\nFix the build. Never push to main.\n</user>`,
  );
  expect(tail).toEqual(messages.slice(-tail.length));
  expect(outcome.tokensAfter).toBeLessThan(outcome.tokensBefore / 3);
  expect(events).toMatchObject([
    { hustle: "context.compact", usage: outcome.usage },
    { ...outcome, loopId: loop.id },
  ]);
  expect(await session.compact()).toEqual({ status: "skipped", reason: "nothing_to_compact" });
});

describe("a cut", () => {
  const asks = { type: "tool-approval-request", approvalId: "p", toolCallId: "b" };
  const approves = { type: "tool-approval-response", approvalId: "p", approved: true };

  test.each([
    ["a call and its result", [assistant(call("a")), tool(result("a", "A"))]],
    [
      "parallel calls with an approval",
      [assistant(call("a"), call("b"), asks), tool(result("a", "A")), tool(approves), tool(result("b", "B"))],
    ],
    [
      "a result that came after more text",
      [assistant(call("a")), assistant("Still running."), tool(result("a", "A"))],
    ],
    ["a call that is still pending", [assistant(call("a")), assistant("Waiting.")]],
    ["an id that was used before", [assistant(call("c0")), tool(result("c0", "again"))]],
  ])("keeps whole %s", async (_, group) => {
    expect((await compacted([...workLog(), ...group], { compaction: keepOnlyLast })).view.slice(1)).toEqual(
      group,
    );
  });

  test("passes over calls that were never answered and empty messages, and may fall inside a turn", async () => {
    const { view } = await compacted([user("Go."), assistant(call("lost")), assistant(), ...toolSteps(200)], {
      compaction: keepOnlyLast,
    });
    expect(view.slice(1)).toEqual(toolSteps(200).slice(-2));
  });

  test("brings a summarized call back if its result does come", async () => {
    const { loop } = await compacted([user("Go."), assistant(call("slow")), ...toolSteps(20)], {
      compaction: keepOnlyLast,
    });
    await loop.append([tool(result("slow", "At last."))]);
    expect(loop.messages.slice(-2)).toEqual([assistant(call("slow")), tool(result("slow", "At last."))]);
    expect(orphans(loop.messages)).toEqual([]);
  });
});

test("signed reasoning leaves the view and never reaches the summarizer, but stays in the journal", async () => {
  const thought = {
    type: "reasoning",
    text: "THOUGHT",
    providerOptions: { anthropic: { signature: "SIG" } },
  };
  const messages = [
    user("Go."),
    assistant(thought, "Early."),
    ...toolSteps(20),
    assistant(thought),
    assistant(thought, "Late."),
  ];
  const { rig, session, loop, model, view } = await compacted(messages);
  expect(model.calls[0].prompt.map(({ role }) => role)).toEqual(["system", "user"]);
  expect(allInput(model) + JSON.stringify(view)).not.toMatch(/THOUGHT|SIG/);
  expect(view.slice(-2)).toEqual([messages.at(-3), assistant("Late.")]);
  await loop.append([assistant(thought, "New.")]);
  expect(loop.messages.at(-1)).toEqual(assistant(thought, "New."));
  expect((await rig.readSession(session.id)).loops[0].history.slice(0, -1)).toEqual(messages);
});

describe("the summarizer's input", () => {
  test("has placeholders for media, a clip for a huge result, and only well-formed text", async () => {
    const picture = {
      type: "content",
      value: [{ type: "image-data", data: "A".repeat(200_000), mediaType: "image/png" }],
    };
    const { model } = await compacted(
      [
        user([
          { type: "text", text: "half \ud83d a pair" },
          { type: "image", image: new Uint8Array(500_000) },
        ]),
        assistant(call("a"), call("b")),
        tool(
          result("a", `see data:image/png;base64,${"A".repeat(1_500_000)} there`),
          result("b", `START ${"😀".repeat(300_000)} END`),
        ),
        ...Array.from({ length: 50 }, () => [assistant(call("s")), tool(result("s", picture))]).flat(),
        user("Next."),
      ],
      { compaction: keepOnlyLast },
    );
    const input = allInput(model);
    expect(input).toContain("see [image/png data, not shown] there");
    expect(input.match(/\[image-data image\/png, not shown\]/g)).toHaveLength(50);
    expect(input).toMatch(/START (😀)+\n\[… \d+ characters clipped …\]\n(😀)+ END/u);
    expect([input.isWellFormed(), input.length < 50_000]).toEqual([true, true]);
  });

  test("marks its headings afresh each time, and carries the caller's instructions", async () => {
    const marks = [];
    for (const _ of [1, 2]) {
      const input = inputOf(
        (await compacted(workLog(), {}, { instructions: "Dwell on the tests." })).model.calls[0],
      );
      marks.push(/start with (\S+)/.exec(input)[1]);
      expect(input).toContain(`${marks.at(-1)} user\nFix the build.`);
      expect(input).toMatch(/Dwell on the tests\.$/);
    }
    expect(marks[0]).not.toBe(marks[1]);
  });
});

describe("a history that is larger than one run can take", () => {
  const numbering = ({ index }) => `Summary number ${index}.`;

  test.each([
    ["inputBytes", { hustles: smallInput(4000) }, 4000],
    ["the window", { contextWindow: 3000 }, 3000 * 4 * 0.7],
  ])("is summarized in audited pieces within %s, each building on the last", async (_, options, maxBytes) => {
    const longText = Array.from({ length: 3000 }, (_, at) => `w${at}漢`).join(" ");
    const { model, result, view, audit } = await compacted(
      [user("Go."), assistant(longText), ...toolSteps(60)],
      { script: numbering, compaction: keepOnlyLast, ...options },
    );
    expect(result.runIds.length).toBeGreaterThan(5);
    expect(
      (await audit()).filter(({ type }) => type === "HustleCompleted").map(({ runId }) => runId),
    ).toEqual(result.runIds);
    for (const modelCall of model.calls) {
      expect(Buffer.byteLength(inputOf(modelCall))).toBeLessThanOrEqual(maxBytes);
      if (modelCall.index > 0) expect(inputOf(modelCall)).toContain(`Summary number ${modelCall.index - 1}.`);
    }
    for (let step = 0; step < 59; step++) expect(allInput(model)).toContain(`<r${step}> ${prose(600)}`);
    expect(allInput(model).match(/漢/g)).toHaveLength(3000);
    expect(view[0].content).toContain(numbering(model.calls.at(-1)));
  });

  test("takes one place in the lane, so that a review gets in between", async () => {
    const held = gate();
    const { session, model } = await testSession({
      script: heldAt(held),
      messages: workLog(60),
      hustles: smallInput(4000),
      hustleLimits: { blockingConcurrent: 1, blockingQueued: 1 },
    });
    const compacting = session.compact();
    await held.reached;
    const verdict = session.reviewPermission(LS);
    held.open();
    expect([(await verdict).decision, (await compacting).status]).toEqual(["allow", "compacted"]);
    expect(model.calls.findIndex(({ tools }) => tools)).toBe(1);
  });

  test("changes nothing if a later piece fails", async () => {
    const { session, loop } = await testSession({
      script: ["One.", "Two.", httpError(400)],
      messages: workLog(60),
      hustles: smallInput(4000),
    });
    expect((await rejection(session.compact())).reason).toBe("provider_error");
    expect(loop.messages).toEqual(workLog(60));
  });

  test("is refused before any call if it needs more than maxRuns", async () => {
    const { session, model } = await testSession({
      messages: workLog(60),
      hustles: smallInput(4000),
      compaction: { maxRuns: 3 },
    });
    expect((await rejection(session.compact())).message).toContain("maxRuns");
    expect(model.calls).toEqual([]);
  });

  test("has one deadline over all its pieces", async () => {
    vi.useFakeTimers();
    const script = ({ abortSignal }) =>
      new Promise(
        (resolve) => (
          setTimeout(resolve, 400, SUMMARY),
          abortSignal.addEventListener("abort", () => resolve(SUMMARY))
        ),
      );
    const { session, model } = await testSession({
      script,
      messages: workLog(60),
      hustles: smallInput(4000),
      compaction: { timeoutMs: 1000 },
    });
    const failed = rejection(session.compact());
    await vi.advanceTimersByTimeAsync(1000);
    expect([(await failed).reason, model.calls.length]).toEqual(["timeout", 3]);
  });

  test("stops at a summary that would crowd out the rest", async () => {
    const { session, model } = await testSession({
      script: prose(3500),
      messages: workLog(60),
      hustles: smallInput(4000),
    });
    expect((await rejection(session.compact())).message).toContain("leaves no room");
    expect(model.calls).toHaveLength(2);
  });

  test("gets smaller pieces when the summarizer's window is smaller than declared", async () => {
    const script = ({ text }) =>
      text.length > 12_000 ? httpError(400, { message: "prompt is too long" }) : SUMMARY;
    expect((await compacted(workLog(60), { script })).result.status).toBe("compacted");
  });
});

test.each([
  [new Error("down"), "provider_error"],
  [{ text: "I cannot.", finishReason: "content-filter" }, "refused"],
  [" \n", "empty"],
  [{ reasoning: "Hm." }, "empty"],
  ["<think>Hm.</think>", "empty"],
  [{ text: "Goal: fi", finishReason: "length" }, "incomplete"],
])("a bad reply fails the run and changes nothing (%#)", async (script, reason) => {
  const { session, loop } = await testSession({ script, messages: workLog() });
  expect(await rejection(session.compact())).toMatchObject({ name: "RunError", reason });
  expect(loop.messages).toEqual(workLog());
});

test("a summary longer than what it replaces is discarded, and not tried again until something changes", async () => {
  const { session, loop, model, result } = await compacted(workLog(), { script: prose(30_000) });
  expect([result, await session.compact()]).toEqual(
    Array(2).fill({ status: "skipped", reason: "summary_not_smaller" }),
  );
  expect([model.calls.length, loop.messages]).toEqual([1, workLog()]);
  await loop.append(toolSteps(80));
  expect((await session.compact()).status).toBe("compacted");
});

test("a message appended while the summary is being written is kept", async () => {
  const held = gate();
  const { session, loop } = await testSession({
    script: heldAt(held),
    messages: workLog(),
    compaction: keepOnlyLast,
  });
  const compacting = session.compact();
  await held.reached;
  await loop.append([user("Meanwhile.")]);
  held.open();
  await compacting;
  expect(loop.messages.slice(1)).toEqual([...workLog().slice(-2), user("Meanwhile.")]);
});

describe("two calls at once", () => {
  async function twoCallers() {
    const held = gate();
    const context = await testSession({ script: heldAt(held), messages: workLog() });
    const controllers = [new AbortController(), new AbortController()];
    const calls = controllers.map(({ signal }) =>
      context.session.compact({ signal }).catch((error) => error),
    );
    await held.reached;
    return { ...context, held, controllers, calls };
  }

  test("share one compaction", async () => {
    const { held, calls, model } = await twoCallers();
    held.open();
    expect(await calls[0]).toBe(await calls[1]);
    expect(model.calls).toHaveLength(1);
  });

  test("go on when one aborts", async () => {
    const { held, calls, controllers } = await twoCallers();
    controllers[0].abort();
    expect((await calls[0]).reason).toBe("canceled");
    held.open();
    expect((await calls[1]).status).toBe("compacted");
  });

  test("stop when both abort", async () => {
    const { calls, controllers, audit } = await twoCallers();
    for (const controller of controllers) controller.abort();
    expect(await Promise.all(calls)).toMatchObject([{ reason: "canceled" }, { reason: "canceled" }]);
    expect((await audit())[1].reason).toBe("canceled");
  });

  test("take turns when they ask for different things", async () => {
    const { session, model } = await testSession({ script: ["FIRST", "SECOND"], messages: workLog(60) });
    await Promise.all([session.compact(), session.compact({ targetTokens: 800 })]);
    expect(inputOf(model.calls[1])).toContain("FIRST");
  });
});

describe("the user's words", () => {
  test("outlast three compactions, without what the host wrote", async () => {
    const { session, loop } = await testSession({ messages: workLog() });
    for (const round of [1, 2, 3]) {
      await loop.append([user(`Also do "${round}".`)]);
      await loop.append([user("HOST REMINDER"), ...toolSteps(20)], { origin: "host" });
      expect((await session.compact()).status).toBe("compacted");
    }
    expect(loop.messages[0].content).toMatch(/Never push to main\.[^]*do "1"[^]*do "2"[^]*do "3"/);
    expect(loop.messages[0].content).not.toContain("HOST REMINDER");
  });

  test("favour the first and the newest, and say what is left out", async () => {
    const messages = Array.from({ length: 100 }, (_, at) => [
      user(`<u${at}> ${prose(400)}`),
      assistant(prose(400)),
    ]).flat();
    const { content } = (await compacted(messages, { contextWindow: 8000, compaction: keepOnlyLast }))
      .view[0];
    const carried = [...content.matchAll(/<u(\d+)>/g)].map(([, at]) => Number(at));
    expect(carried).toEqual([
      0,
      ...Array.from({ length: carried.length - 1 }, (_, at) => 101 - carried.length + at),
    ]);
    expect(content).toContain(`[${100 - carried.length} of the user's 100 earlier messages are left out`);
  });
});

describe("targetTokens", () => {
  test("shrinks the kept tail", async () => {
    const { result } = await compacted(
      workLog(200),
      { compaction: { keepRecentTokens: 20_000 } },
      { targetTokens: 2000 },
    );
    expect(result.tokensAfter).toBeLessThanOrEqual(2000);
  });

  test("clips a huge result in the view, and leaves its small neighbour and the journal alone", async () => {
    const last = [
      assistant(call("a"), call("b")),
      tool(result("a", "small"), result("b", `START ${prose(400_000)} END`)),
    ];
    const {
      rig,
      session,
      view,
      result: outcome,
    } = await compacted([...workLog(), ...last], {}, { targetTokens: 3000 });
    expect(outcome.tokensAfter).toBeLessThanOrEqual(3000);
    expect(partsOf(view.at(-1)).map(({ output }) => output.value)).toEqual([
      "small",
      expect.stringMatching(/^START [^]*characters clipped[^]* END$/),
    ]);
    expect((await rig.readSession(session.id)).loops[0].history.at(-1)).toEqual(last[1]);
  });

  test.each([
    ["a reminder", user("<reminder>Keep your list current.</reminder>")],
    ["a system message", system("It is late.")],
  ])("keeps a result that the agent has yet to see, when %s follows it", async (_, note) => {
    const { session, loop } = await testSession({ script: () => "Summary.", messages: workLog(40) });
    const last = [assistant(call("a")), tool(result("a", prose(20_000))), note];
    await loop.append(last, { origin: "host" });
    await session.compact();
    expect(loop.messages.slice(-3)).toEqual(last);
  });

  test("summarizes a last message that can be neither kept nor clipped", async () => {
    const { view, result } = await compacted(
      [user("Go."), assistant(prose(100_000))],
      { script: agreeable },
      { targetTokens: 3000 },
    );
    expect([view.length, result.tokensAfter < 3000]).toEqual([1, true]);
  });
});
