// This library, built, through its public API and with its default settings.
import {
  compactionHustle,
  defineRig,
  memoryStore,
  permissionReviewHustle,
  sqliteStore,
} from "hustle-runtime";
import { burnTool } from "../support/burn-tool.js";
import { ACTION, fakeModel, SUMMARY } from "../support/workload.js";

export function start({ folder, durable, ...modelOptions }) {
  const rig = defineRig({
    loops: [{ name: "assistant", model: fakeModel(modelOptions), contextWindow: 200_000 }],
    store: durable ? sqliteStore(`${folder}/store.db`) : memoryStore(),
    hustles: [
      compactionHustle(),
      permissionReviewHustle(modelOptions.burns ? { evidence: { tools: [burnTool] } } : {}),
    ],
  });
  return {
    open: () => rig.openSession({ workspace: folder }),
    append: (session, messages) => session.loop().append(messages),
    compact: async (session) => (await session.compact()).status === "compacted",
    hasSummary: (session) => session.loop().messages[0].content.includes(SUMMARY),
    review: async (session) => (await session.reviewPermission(ACTION)).decision,
    shutdown: () => rig.shutdown(),
    async auditCount() {
      let count = 0;
      for await (const { id } of rig.listSessions()) for await (const _ of rig.audit(id)) count++;
      return count;
    },
  };
}
