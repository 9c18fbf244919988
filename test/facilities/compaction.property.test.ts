import fc from "fast-check";
import { compactionHustle, defineRig, memoryStore } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import {
  assistant,
  call,
  labelsIn,
  orphans,
  prose,
  result,
  system,
  tool,
  user,
} from "../support/messages.js";

const length = fc.oneof({ weight: 8, arbitrary: fc.nat(700) }, fc.nat(20_000));
const callFate = fc.record({
  id: fc.nat(3),
  fate: fc.constantFrom("answered", "answered", "approved", "media", "late", "never"),
  length,
});
const chunk = fc.oneof(
  fc.record({ kind: fc.constantFrom("user", "picture", "text", "thought", "empty", "system"), length }),
  fc.record({
    kind: fc.constant("calls"),
    calls: fc.uniqueArray(callFate, { minLength: 1, maxLength: 3, selector: ({ id }) => id }),
  }),
);
const chunks = fc.array(chunk, { maxLength: 12 });
const step = fc.record({
  before: chunks,
  during: fc.array(chunk, { maxLength: 2 }),
  /** How many hundredths of the history survive an edit. A double would nearly always be close to 0 or 1. */
  edit: fc.option(fc.nat(100), { freq: 2 }),
  failsAt: fc.option(fc.nat(2), { freq: 2 }),
  targetTokens: fc.option(fc.integer({ min: 300, max: 5000 }), { nil: undefined }),
});

/** Builds messages whose texts each start with a label of their own, such as `<7>`. */
function author() {
  let labels = 0;
  let late = [];
  const text = (size) => `<${labels++}> ${prose(size)}`;
  const simple = {
    user: (size) => user(text(size)),
    picture: (size) =>
      user([
        { type: "text", text: text(size) },
        { type: "image", image: new Uint8Array(8) },
      ]),
    text: (size) => assistant(text(size)),
    thought: (size) => assistant({ type: "reasoning", text: "Hm." }, text(size)),
    empty: () => assistant(),
    system: () => system(text(20)),
  };
  function write({ kind, length: size, calls }) {
    const overdue = late.splice(0);
    if (kind !== "calls") return [simple[kind](size), ...overdue];
    const [asked, answers] = [[], []];
    for (const { id, fate, length: resultSize } of calls) {
      const [toolCallId, approvalId] = [`id${id}`, `approval${labels}`];
      asked.push(call(toolCallId, { note: text(10) }));
      if (fate === "approved") {
        asked.push({ type: "tool-approval-request", approvalId, toolCallId });
        answers.push(tool({ type: "tool-approval-response", approvalId, approved: true }));
      }
      const media = () => ({
        type: "content",
        value: [
          { type: "text", text: text(0) },
          { type: "image-data", data: "AAAA", mediaType: "image/png" },
        ],
      });
      if (fate !== "never") {
        (fate === "late" ? late : answers).push(
          tool(result(toolCallId, fate === "media" ? media() : text(resultSize))),
        );
      }
    }
    return [...overdue, assistant(...asked), ...answers];
  }
  return { write: (list) => list.flatMap(write), forget: () => (late = []) };
}

test("edits are drawn evenly", () => {
  const edits = fc.sample(step, { seed: 1, numRuns: 2000, unbiased: true }).flatMap(({ edit }) => edit ?? []);
  const tenths = Array.from({ length: 10 }, (_, tenth) =>
    edits.filter((edit) => Math.floor(edit / 10.1) === tenth),
  );
  expect(Math.min(...tenths.map(({ length }) => length))).toBeGreaterThan(edits.length / 20);
});

test("no result is parted from its call, nothing is removed unread, and a failure changes nothing", async () => {
  const outcomes = new Set();
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 1, maxLength: 5 }),
    fc.nat(1500),
    async (steps, keepRecentTokens) => {
      let onCall;
      // The summary repeats every label that it is shown, so a label that is missing from the view was never read.
      const model = scriptedModel(
        async ({ text }) => (await onCall(), `Labels: ${[...new Set(labelsIn(text))].join("")}`),
        { record: false },
      );
      const options = {
        loops: [{ name: "a", model, contextWindow: 6000 }],
        store: memoryStore(),
        hustles: [compactionHustle()],
        compaction: { keepRecentTokens },
      };
      const session = await defineRig(options).openSession();
      const loop = session.loop();
      const { write, forget } = author();
      let history = [];

      for (const { before, during, edit, failsAt, targetTokens } of steps) {
        if (edit === null) {
          const added = write(before);
          history.push(...added);
          await loop.append(added);
        } else {
          forget();
          history = [...history.slice(0, Math.round((history.length * edit) / 100)), ...write(before)];
          await loop.sync(history);
        }

        let expectedOnFailure = loop.messages;
        let calls = 0;
        onCall = async () => {
          if (calls === 0) {
            const added = write(during);
            history.push(...added);
            await loop.append(added);
            expectedOnFailure = loop.messages;
          }
          if (calls++ === failsAt) throw new Error("injected");
        };
        const status = await session.compact({ targetTokens }).then(
          (outcome) => outcome.status,
          ({ reason }) => reason,
        );
        outcomes.add(status);

        const view = loop.messages;
        if (status !== "compacted") expect(view).toEqual(expectedOnFailure);
        expect(orphans(view)).toEqual([]);
        expect(new Set(labelsIn(view))).toEqual(new Set(labelsIn(history)));
      }
      const restored = await defineRig(options).restoreSession(session.id);
      expect(restored.loop().messages).toStrictEqual(loop.messages);
    },
  );
  await fc.assert(property, {
    seed: 20270102,
    unbiased: true,
    numRuns: Number(process.env.HUSTLE_PROPERTY_RUNS ?? 400),
  });
  expect(outcomes).toEqual(new Set(["compacted", "skipped", "provider_error"]));
});
