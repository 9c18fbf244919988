/** What the reviewer is shown when there is too much to show. */
import { countTokens } from "gpt-tokenizer";
import { permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { resultsSeenBy, rounds, use } from "../support/evidence.js";
import { tempFolder } from "../support/files.js";
import { assistant, call, prose, result, tool, user } from "../support/messages.js";
import { briefOf, describedSession, exchange, shell, write } from "../support/reviews.js";
import { collect, LS, testSession } from "../support/rig.js";

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const numbered = (count, text) => Array.from({ length: count }, (_, at) => user(`${at}. ${text}`));
const withBytes = (inputBytes) => ({ hustles: [permissionReviewHustle({ limits: { inputBytes } })] });
const inputOf = ({ prompt }) => prompt[1].content[0].text;

async function shown(messages, { action = LS, ...options } = {}) {
  const { session, model } = await testSession({ messages, ...options });
  await session.reviewPermission(action);
  return briefOf(model.calls[0]);
}

describe.each([
  ["limits.inputBytes", withBytes(16_000)],
  ["the window", { contextWindow: 8000 }],
])("words that overflow %s", (_, options) => {
  test.each([prose(400), "語".repeat(400)])("are left out and counted (%#)", async (text) => {
    const { history, userMessagesOmitted } = await shown(numbered(100, text), options);
    expect(history.length).toBeGreaterThan(4);
    expect(userMessagesOmitted).toBeGreaterThan(0);
    expect(history.length + userMessagesOmitted).toBe(100);
  });

  test("are counted too when they only restrict, and leave only low risk", async () => {
    const { session, loop, model } = await testSession({
      script: assessment({ risk: "medium" }),
      ...options,
    });
    await loop.sync(numbered(100, prose(400)));
    await loop.sync([user("Something else.")]);
    expect((await session.reviewPermission(LS)).limit).toBe("unseen_words");
    const { history, userMessagesOmitted } = briefOf(model.calls[0]);
    expect(history.length + userMessagesOmitted).toBe(101);
  });

  test("are cut at one place for actions of about one length, so that a cache can serve them", async () => {
    const { session, model } = await testSession({ messages: numbered(400, prose(60)), ...options });
    for (let length = 0; length < 1000; length += 100) await session.reviewPermission(shell(prose(length)));
    const cuts = new Set(model.calls.map((made) => briefOf(made).userMessagesOmitted));
    expect(cuts.size).toBeLessThanOrEqual(2);
  });
});

test("words that fit are all shown, however little room they leave", async () => {
  const messages = numbered(100, prose(150));
  const { session, model } = await testSession({ messages });
  await session.reviewPermission(LS);
  const { history } = await shown(messages, withBytes(inputOf(model.calls[0]).length + 200));
  expect(history).toHaveLength(100);
});

test("an action that takes nearly all the room leaves the rest to the first words and the last", async () => {
  const { history } = await shown(numbered(100, "Go."), {
    ...withBytes(16_000),
    action: shell(prose(15_500)),
  });
  expect([history[0], history.at(-1)]).toEqual([{ user: "0. Go." }, { user: "99. Go." }]);
});

test("evidence gets only the room that the words leave in the window", async () => {
  const contextWindow = 16_000;
  const { session, model } = await testSession({
    contextWindow,
    messages: numbered(200, prose(400)),
    workspace: tempFolder({ "a.txt": `${prose(70)}\n`.repeat(1000) }),
    script: rounds(use("read_file", { path: "a.txt" })),
  });
  expect((await session.reviewPermission(LS)).reason).toBe("approved");
  expect(resultsSeenBy(model)[0]).toContain(prose(70));
  expect(countTokens(JSON.stringify(model.calls[1].prompt))).toBeLessThan(contextWindow);
});

test("an action that only review.rules crowds out says so", async () => {
  const messageWith = async (rules, length) => {
    const { session } = await testSession({ review: { rules }, ...withBytes(2000) });
    return (await session.reviewPermission(shell(prose(length)))).error.message;
  };
  expect(await messageWith(prose(1500), 1000)).toContain("review.rules");
  expect(await messageWith(undefined, 3000)).not.toContain("review.rules");
});

test.each(["", () => "", () => undefined])("empty rules are no rules (%#)", async (rules) => {
  expect(await shown([], { review: { rules } })).toStrictEqual({ workspace: null, history: [], action: LS });
});

test("a tool's description is clipped, and more so if review.tools says what the tool is", async () => {
  const action = { ...shell("make"), description: prose(20_000) };
  const lengthWith = async (tools) =>
    (await shown([], { action, review: { tools } })).action.description.length;
  const undescribed = await lengthWith({});
  expect(undescribed).toBeLessThan(20_000);
  expect(await lengthWith({ bash: { shell: "command" } })).toBeLessThan(undescribed);
});

describe("earlier calls", () => {
  const calls = (count, from = 0) =>
    Array.from({ length: count }, (_, at) => call(`c${from + at}`, from + at));
  const steps = (count) =>
    calls(count).flatMap((made) => [assistant(made), tool(result(made.toolCallId, ""))]);
  const inputsIn = ({ history }) => history.map(({ input }) => input);

  test("are only the latest, and where they start seldom moves", async () => {
    const { session, loop, model } = await testSession({ messages: steps(40) });
    for (let count = 41; count <= 60; count++) {
      await loop.append(steps(count).slice(-2));
      await session.reviewPermission(LS);
      const inputs = inputsIn(briefOf(model.calls.at(-1)));
      expect(inputs.slice(-3)).toEqual([count - 3, count - 2, count - 1]);
      expect(inputs).not.toContain(0);
    }
    expect(new Set(model.calls.map((made) => inputsIn(briefOf(made))[0])).size).toBeLessThan(5);
  });

  test.each([
    ["the first of its reply", [assistant(...calls(3))], "c0", []],
    ["the last of its reply", [assistant(...calls(3))], "c2", [0, 1]],
    ["in no reply", [assistant(...calls(3))], "other", [0, 1, 2]],
    ["new, under the id of a call that is over", steps(3), "c1", [0, 1, 2]],
  ])("for an action that is %s", async (_, messages, toolCallId, inputs) => {
    expect(inputsIn(await shown(messages, { action: { ...LS, toolCallId } }))).toEqual(inputs);
  });

  test("show only the path of a write, unless there is no workspace to read the file in", async () => {
    const messages = exchange(write("a.txt", "BODY"), "ok");
    const { how, seen } = await describedSession({ messages });
    await how(shell("make"));
    expect(inputsIn(seen())).toEqual([{ path: "a.txt" }]);
    const review = { tools: { write: { writes: "path" } } };
    expect(inputsIn(await shown(messages, { review }))).toEqual([{ path: "a.txt", content: "BODY" }]);
  });

  test.each([null, "a.txt", {}, { path: 7 }])("may be writes with the malformed input %j", async (input) => {
    const { how, seen } = await describedSession({
      messages: [exchange({ toolName: "write", input }, "")[0]],
    });
    expect([await how(shell("make")), inputsIn(seen())]).toEqual(["allow approved", [input]]);
  });
});

test("of very many approvals, the latest are shown, and crowd out no refusal", async () => {
  const { session, model } = await testSession();
  await Promise.all(
    Array.from({ length: 100 }, (_, at) =>
      session.recordAnswer({ toolName: "t", input: at }, { approved: at > 0 }),
    ),
  );
  await session.reviewPermission(LS);
  const [refusal, ...approvals] = briefOf(model.calls[0]).history;
  expect([refusal, approvals.at(-1)]).toEqual([
    { userRefused: "t", input: 0 },
    { userApproved: "t", input: 99 },
  ]);
  expect(approvals.length).toBeLessThan(99);
});

describe("a stored input", () => {
  async function stored(input) {
    const { rig, session } = await testSession({ script: assessment(), review: { tools: { t: "allow" } } });
    await session.reviewPermission({ toolName: "t", input });
    return (await collect(rig.verdicts(session.id)))[0].input;
  }

  test.each([5000, 20_000, 200_000])(
    "of %i characters keeps its ends, and says how much is gone",
    async (length) => {
      const text = `START ${prose(length)} END`;
      const [, head, count, tail] = /^(START.*)\n\[… (\d+) characters clipped …\]\n(.*END)$/.exec(
        await stored(text),
      );
      expect(head.length + Number(count) + tail.length).toBe(text.length);
    },
  );

  test("keeps its shape and its short fields beside long ones", async () => {
    expect(await stored({ old: prose(50_000), path: "a.txt", new: `${prose(50_000)}END` })).toEqual({
      old: expect.stringContaining("clipped"),
      path: "a.txt",
      new: expect.stringMatching(/clipped[^]*END$/),
    });
  });

  test("of very many strings has no secret from those that were not read", async () => {
    const text = JSON.stringify(await stored(Array(3000).fill(`echo\n${TOKEN}`)));
    expect(text).toContain("echo");
    expect(text).not.toContain("a1B2c3");
  });

  test("has no part of a secret that lies across a cut", async () => {
    for (let shift = 0; shift <= TOKEN.length; shift += 8) {
      const padding = " ".repeat(shift);
      expect(await stored(padding + `${TOKEN} `.repeat(2000) + padding)).not.toMatch(/a1B2c3|D4e5F6/);
    }
  });
});
