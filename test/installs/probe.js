import { defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";

/** Has a reviewer make one evidence call, and returns what it was shown, or why it was shown nothing. */
export async function evidenceFrom(toolName, input, tools) {
  const model = scriptedModel([{ calls: [{ toolName, input }] }, assessment()]);
  const rig = defineRig({
    loops: [{ name: "assistant", model, contextWindow: 50_000 }],
    store: memoryStore(),
    hustles: [permissionReviewHustle(tools && { evidence: { tools } })],
  });
  const session = await rig.openSession({ workspace: "." });
  const { error } = await session.reviewPermission({ toolName: "deploy", input: {} });
  await rig.shutdown();
  if (error) return (error.cause ?? error).message;
  return model.calls[1].prompt.findLast(({ role }) => role === "tool").content[0].output.value;
}
