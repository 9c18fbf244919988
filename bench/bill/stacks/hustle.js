// A build of this library, through its AI SDK adapter, with its default settings and the tools described.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { WINDOW } from "../replay.js";

export async function hustle(folder) {
  const require = createRequire(resolve(folder, "package.json"));
  const load = (entry) => import(pathToFileURL(require.resolve(entry)).href);
  const { compactionHustle, defineRig, memoryStore, permissionReviewHustle } = await load("hustle-runtime");
  const { hustleHooks } = await load("hustle-runtime/ai-sdk");
  const { version } = require("./package.json");

  return async ({ model, workspace, described }) => {
    const options = {
      loops: [{ name: "assistant", model, contextWindow: WINDOW }],
      store: memoryStore(),
      hustles: [compactionHustle(), permissionReviewHustle()],
    };
    let name = `hustle ${version}`;
    let rig;
    try {
      rig = defineRig({ ...options, review: { tools: described } });
    } catch (error) {
      if (!/review/.test(error.message)) throw error;
      name += ", tools not described";
      rig = defineRig(options);
    }
    const session = await rig.openSession({ workspace });

    return {
      name,
      hooks: () => hustleHooks(session),
      // A side call that fails costs nothing, and must not pass for a saving.
      async stop() {
        const failures = [];
        for await (const record of rig.audit(session.id)) {
          if (record.type === "HustleFailed") failures.push(record);
        }
        await rig.shutdown();
        if (failures.length > 0) {
          throw new Error(`${failures.length} side calls failed: ${failures[0].reason}`);
        }
      },
    };
  };
}
