import type Anthropic from "@anthropic-ai/sdk";
// prettier-ignore
import { compactionHustle, createHarness, defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime"; // +
import { anthropicMessages, fromAnthropic } from "hustle-runtime/anthropic"; // +
import { bash, schema, type Host } from "./host.js";

export async function agent({ client, model, contextWindow, workspace, prompt, ask, run }: Host<Anthropic>) {
  const loops = [{ name: "agent", model: fromAnthropic(client, model), contextWindow }]; // +
  // prettier-ignore
  const rig = defineRig({ loops, store: memoryStore(), hustles: [compactionHustle(), permissionReviewHustle()] }); // +
  const harness = createHarness(await rig.openSession({ workspace }), { format: anthropicMessages }); // +
  const tools: Anthropic.Tool[] = [{ ...bash, input_schema: schema }];
  const history: Anthropic.MessageParam[] = [{ role: "user", content: prompt }];
  const create = (messages: typeof history) =>
    client.messages.create({ model, tools, messages, system: "You work in a shell.", max_tokens: 4096 });
  for (;;) {
    const reply = await harness.send(history, create); // +
    history.push({ role: "assistant", content: reply.content });
    const calls = reply.content.filter((block) => block.type === "tool_use");
    if (calls.length === 0) return { history, rig };
    const results: Anthropic.ToolResultBlockParam[] = [];
    for (const call of calls) {
      const action = { toolName: call.name, input: call.input, toolCallId: call.id }; // +
      const verdict = await harness.review(action); // +
      const approved = verdict.decision === "allow" || (await ask(verdict)); // +
      if (verdict.decision === "ask") await harness.recordAnswer(action, { approved }); // +
      const content = approved ? run(call.input) : "The user refused.";
      results.push({ type: "tool_result", tool_use_id: call.id, content });
    }
    history.push({ role: "user", content: results });
  }
}
