/** What hosts do with a view or a history, in more than one way at once. */
import { compactionHustle, createHarness } from "hustle-runtime";
import { expect, test } from "vitest";
import { plainFormat } from "../support/formats.js";
import { assistant, call, prose, result, system, tool, user, workLog } from "../support/messages.js";
import { gate, interceptedStore, LS, settle, testSession } from "../support/rig.js";

const mark = { providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } };

test.each([
  ["after another compaction", {}],
  ["with a cache mark on it", mark],
])("a clipped result that is handed back %s stays whole for recall", async (_, added) => {
  const { session, loop } = await testSession({ contextWindow: 8000 });
  const output = `${prose(20_000)} okapi ${prose(20_000)}`;
  await loop.sync([...workLog(5), assistant(call("big")), tool(result("big", output))]);
  const view = await loop.context();
  const history = view.with(-1, { ...view.at(-1), ...added });
  await loop.sync(history);
  expect(loop.messages).toEqual(history);

  history.push(assistant("Done."), user("Next."));
  await loop.sync(history);
  expect(await session.compact({ targetTokens: 1000 })).toMatchObject({ status: "compacted" });
  await loop.sync([...history, assistant("Done too.")]);
  expect(await loop.recall({ query: "okapi" })).toMatchObject([{ position: 12 }]);
});

const note = (text) => user(`Note: ${text}`);
const origin = ({ content }) => (content.startsWith("Note:") ? "host" : "user");

test.each([
  ["a system message comes and goes", (turn) => (turn % 2 ? [] : [system("Plan mode.")])],
  ["a system message comes back changed", (turn) => (turn % 2 ? [] : [system(`Mode ${turn}.`)])],
  ["a note of its own comes and goes", (turn) => (turn % 2 ? [] : [note(turn > 2 ? "new" : "old")])],
  ["two notes of its own change at once", (turn) => [note(`file ${turn}`), note(`branch ${turn}`)]],
])("a host pays for no second summary if %s", async (_, frontAt) => {
  const { loop, model } = await testSession({ contextWindow: 8000 });
  const history = [...workLog(50), assistant("Done.")];
  const calls = [];
  for (let turn = 0; turn < 5; turn++) {
    history.push(user(`Task ${turn}.`), assistant("Done."));
    await loop.sync([...frontAt(turn), ...history], { origin });
    const isSystem = ({ role }) => role === "system";
    expect((await loop.context()).filter(isSystem)).toEqual(frontAt(turn).filter(isSystem));
    calls.push(model.calls.length);
  }
  expect([calls[0] > 0, new Set(calls).size]).toEqual([true, 1]);
});

test("a pin stays when the client merges its result with the approval before it", async () => {
  const { loop } = await testSession({ contextWindow: 8000, compaction: { pin: ["bash"] } });
  const asks = assistant(call("a"), { type: "tool-approval-request", approvalId: "p", toolCallId: "a" });
  const approval = { type: "tool-approval-response", approvalId: "p", approved: true };
  const rest = [assistant(prose(40_000)), user("Next.")];
  await loop.sync([user("Go."), asks, tool(approval), tool(result("a", "PLAN")), ...rest]);
  const view = await loop.context();
  expect(view).toContainEqual(tool(result("a", "PLAN")));
  await loop.sync([user("Go."), asks, tool(approval, result("a", "PLAN")), ...rest]);
  expect(loop.messages).toEqual(view);
});

test.each([
  ["a greeting", [assistant("How can I help?")]],
  ["an exchange of the host's", [note("the date"), assistant("Noted.")]],
])("prompts that each come alone behind %s take no words back", async (_, preamble) => {
  const { session, loop, model } = await testSession();
  await loop.sync([...preamble, user("Never push."), assistant("Fine.")], { origin });
  await loop.sync([...preamble, user("Ship it.")], { origin });
  await session.reviewPermission(LS);
  expect(model.calls[0].text).toContain("Never push.");
});

test("the stand-in for an empty reply stays when it is handed back, since reasoning is bound to it", async () => {
  const { loop } = await testSession();
  await loop.sync([user("Go."), assistant(), user("Again.")]);
  const history = [...(await loop.context()), assistant("Done.")];
  await loop.sync(history);
  expect(loop.messages).toEqual(history);
});

test.each(["append", "sync"])(
  "old reasoning that %s brings while a summary is being stored is dropped",
  async (method) => {
    const storing = gate();
    const { session, loop } = await testSession({
      contextWindow: 8000,
      hustles: [compactionHustle({ participation: "background" })],
      store: interceptedStore((types) => types.includes("Compaction") && storing.pass()),
    });
    const history = workLog(33);
    await loop[method](history);
    expect(await loop.context()).toEqual(history);
    await storing.reached;
    const thought = { type: "reasoning", text: "Hm.", providerOptions: { anthropic: { signature: "SIG" } } };
    const stored = loop[method]([...(method === "sync" ? history : []), assistant(thought, "Old.")]);
    await settle();
    storing.open();
    await Promise.all([stored, session.idle()]);
    expect([loop.messages[0].summary, loop.messages.at(-1)]).toEqual([true, assistant("Old.")]);
  },
);

test("a result that only an older view clipped is sent as the loop counts it", async () => {
  const { session, loop } = await testSession({ compaction: { pin: ["bash"] } });
  const harness = createHarness(session, { format: plainFormat });
  const whole = tool(result("a", prose(8000)));
  await loop.sync([user("Go."), assistant(call("a")), whole]);
  await session.compact({ targetTokens: 1000 });
  expect(loop.messages).not.toContainEqual(whole);
  const history = [...loop.messages, assistant(prose(400_000)), user("Next.")];
  let sent;
  await harness.send(history, (view) => ((sent = view), { message: assistant("Done.") }));
  expect(sent).toContainEqual(whole);
});
