// Reviews in a session that has had many, and reading their record back.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { scratchFolder } from "../support/scratch.js";
import { text } from "../support/workload.js";
import { openSession } from "./rigs.js";

const tools = { bash: { shell: "command" }, write: { writes: "path" }, ask_user: "answer", todo: "allow" };
const shell = (command) => ({ toolName: "bash", input: { command } });
const REVIEWS = 50;

/** Each turn has a question, its answer, a call with its result, and a verdict. */
async function sessionAfter(turns) {
  const workspace = scratchFolder();
  writeFileSync(`${workspace}/a.txt`, "Text.\n");
  const opened = await openSession({ workspace, review: { tools } });
  for (let turn = 0; turn < turns; turn++) {
    const call = { toolCallId: `c${turn}`, toolName: turn % 10 === 0 ? "ask_user" : "todo" };
    const input = { item: `Step ${turn}` };
    await opened.loop.append([
      { role: "assistant", content: `Shall I go on with step ${turn}?` },
      { role: "user", content: "yes" },
      { role: "assistant", content: [{ type: "tool-call", ...call, input }] },
      { role: "tool", content: [{ type: "tool-result", ...call, output: { type: "text", value: "Done." } }] },
    ]);
    await opened.session.reviewPermission({ ...call, input });
  }
  return opened;
}

async function repeated(session, action, reason) {
  await session.reviewPermission(action);
  return async () => {
    for (let at = 0; at < REVIEWS; at++) {
      assert.equal((await session.reviewPermission(action)).reason, reason);
    }
  };
}

const afterTurns = (name, action, reason) => ({
  name: `${REVIEWS} verdicts by ${name}`,
  size: 100,
  unit: "earlier turns",
  prepare: async (turns) => repeated((await sessionAfter(turns)).session, action, reason),
});

export const reviewCases = [
  afterTurns("rule", shell("cat a.txt"), "rule"),
  afterTurns("the model", shell("make"), "approved"),
  {
    name: `${REVIEWS} verdicts on a further edit`,
    size: 10_000,
    unit: "characters",
    async prepare(length) {
      const edit = { toolName: "write", input: { path: "a.txt", content: text(length) } };
      return repeated((await sessionAfter(1)).session, edit, "rule");
    },
  },
  {
    name: "rig.verdicts",
    size: 1000,
    unit: "verdicts",
    async prepare(count) {
      const { rig, session } = await sessionAfter(count);
      return async () => {
        let found = 0;
        for await (const _ of rig.verdicts(session.id)) found++;
        assert.equal(found, count);
      };
    },
  },
];
