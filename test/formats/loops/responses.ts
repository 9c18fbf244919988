import type OpenAI from "openai";
// prettier-ignore
import { compactionHustle, createHarness, defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime"; // +
import { fromOpenAI, openaiResponses } from "hustle-runtime/openai"; // +
import { bash, schema, type Host } from "./host.js";

export async function agent({ client, model, contextWindow, workspace, prompt, ask, run }: Host<OpenAI>) {
  const loops = [{ name: "agent", model: fromOpenAI(client, model, { api: "responses" }), contextWindow }]; // +
  // prettier-ignore
  const rig = defineRig({ loops, store: memoryStore(), hustles: [compactionHustle(), permissionReviewHustle()] }); // +
  const harness = createHarness(await rig.openSession({ workspace }), { format: openaiResponses }); // +
  const tools: OpenAI.Responses.Tool[] = [{ type: "function", ...bash, parameters: schema, strict: true }];
  const history: OpenAI.Responses.ResponseInput = [
    { role: "developer", content: "You work in a shell." },
    { role: "user", content: prompt },
  ];
  const create = (input: typeof history) =>
    client.responses.create({ model, tools, input, store: false, include: ["reasoning.encrypted_content"] });
  for (;;) {
    const reply = await harness.send(history, create); // +
    history.push(...(reply.output as typeof history));
    const calls = reply.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return { history, rig };
    for (const call of calls) {
      const action = { toolName: call.name, input: call.arguments, toolCallId: call.call_id }; // +
      const verdict = await harness.review(action); // +
      const approved = verdict.decision === "allow" || (await ask(verdict)); // +
      if (verdict.decision === "ask") await harness.recordAnswer(action, { approved }); // +
      const output = approved ? run(JSON.parse(call.arguments)) : "The user refused.";
      history.push({ type: "function_call_output", call_id: call.call_id, output });
    }
  }
}
