// Five reviewed steps on top of a history, in each vendor's format. The provider's own time is left out.
import assert from "node:assert/strict";
import { createHarness } from "hustle-runtime";
import { anthropicMessages } from "hustle-runtime/anthropic";
import { openaiChat, openaiResponses } from "hustle-runtime/openai";
import { oneTurn, text } from "../support/workload.js";
import { openSession } from "./rigs.js";

const STEPS = 5;
const input = { command: "make" };
const call = { name: "bash", arguments: JSON.stringify(input) };

/** `step` gives a reply's messages and then its result; `reply` wraps the former as the API does. */
const formats = {
  openaiChat: {
    format: openaiChat,
    step: (id, content) => [
      { role: "assistant", content: null, tool_calls: [{ id, type: "function", function: call }] },
      { role: "tool", tool_call_id: id, content },
    ],
    reply: ([message]) => ({ choices: [{ message }] }),
  },
  openaiResponses: {
    format: openaiResponses,
    step: (call_id, output) => [
      { type: "reasoning", id: `rs_${call_id}`, summary: [] },
      { type: "function_call", id: `fc_${call_id}`, call_id, ...call },
      { type: "function_call_output", call_id, output },
    ],
    reply: (output) => ({ output }),
  },
  anthropicMessages: {
    format: anthropicMessages,
    step: (id, content) => [
      { role: "assistant", content: [{ type: "tool_use", id, name: "bash", input }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
    ],
    reply: ([{ content }]) => ({ content }),
  },
};

export const formatCases = Object.entries(formats).map(([name, { format, step, reply }]) => ({
  name: `${STEPS} steps of a harness, ${name}`,
  size: 5000,
  unit: "messages",
  async prepare(count) {
    const harness = createHarness((await openSession()).session, { format });
    const history = [{ role: "user", content: "Fix the build." }];
    while (history.length < count) history.push(...step(`old${history.length}`, text(400)));
    async function takeStep(toolCallId) {
      const added = step(toolCallId, text(400));
      await harness.send(history, () => oneTurn().then(() => reply(added.slice(0, -1))));
      assert.equal((await harness.review({ toolName: "bash", input, toolCallId })).decision, "allow");
      history.push(...added);
    }
    await takeStep("first");
    return async () => {
      for (let at = 0; at < STEPS; at++) await takeStep(`new${at}`);
    };
  },
}));
