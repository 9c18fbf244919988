import type OpenAI from "openai";
// prettier-ignore
import { compactionHustle, createHarness, defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime"; // +
import { fromOpenAI, openaiChat } from "hustle-runtime/openai"; // +
import { bash, schema, type Host } from "./host.js";

export async function agent({ client, model, contextWindow, workspace, prompt, ask, run }: Host<OpenAI>) {
  const loops = [{ name: "agent", model: fromOpenAI(client, model), contextWindow }]; // +
  // prettier-ignore
  const rig = defineRig({ loops, store: memoryStore(), hustles: [compactionHustle(), permissionReviewHustle()] }); // +
  const harness = createHarness(await rig.openSession({ workspace }), { format: openaiChat }); // +
  const tools: OpenAI.ChatCompletionTool[] = [
    { type: "function", function: { ...bash, parameters: schema } },
  ];
  const history: OpenAI.ChatCompletionMessageParam[] = [
    { role: "developer", content: "You work in a shell." },
    { role: "user", content: prompt },
  ];
  const create = (messages: typeof history) => client.chat.completions.create({ model, tools, messages });
  for (;;) {
    const reply = await harness.send(history, create); // +
    const { message } = reply.choices[0];
    history.push(message);
    const calls = message.tool_calls?.filter((call) => call.type === "function") ?? [];
    if (calls.length === 0) return { history, rig };
    for (const call of calls) {
      const action = { toolName: call.function.name, input: call.function.arguments, toolCallId: call.id }; // +
      const verdict = await harness.review(action); // +
      const approved = verdict.decision === "allow" || (await ask(verdict)); // +
      if (verdict.decision === "ask") await harness.recordAnswer(action, { approved }); // +
      const content = approved ? run(JSON.parse(call.function.arguments)) : "The user refused.";
      history.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
}
