/** The process that loads the rig, does one job in its session, and exits. */
import { once } from "node:events";
import { messageOf } from "../../errors.js";
import type { Rig } from "../../supervisor/rig.js";
import { loadRig, reviewerOf } from "../load-rig.js";
import { isFenced, type Job, type Outcome } from "./job.js";
import { BUILT_IN_TOOLS } from "./protocol.js";
import { record } from "./record.js";
import { answerRequest } from "./request.js";

async function perform(job: Job): Promise<Outcome> {
  const { module, event } = job;
  const rig = adapt(await loadRig(module));
  try {
    if (event.hook_event_name === "PermissionRequest") return await answerRequest(rig, event, job);
    await record(await rig.openSession({ id: event.session_id }), event);
    return { status: "stored" };
  } finally {
    await rig.shutdown();
  }
}

function adapt(rig: Rig): Rig {
  const { store, review } = rig.settings;
  if (store.place === "memory") {
    throw new Error("Each hook is a new process, so the rig needs sqliteStore(path), not memoryStore()");
  }
  const spec = reviewerOf(rig.settings);
  return rig.derive({
    review: { ...review, tools: { ...BUILT_IN_TOOLS, ...review.tools } },
    // A title would hold up the user's prompt.
    specs: new Map([[spec.name, spec]]),
  });
}

function failure(error: unknown): Outcome {
  return isFenced(error) ? { status: "fenced" } : { status: "failed", message: messageOf(error) };
}

// Once the hook has been killed, its turn is another's.
process.on("disconnect", () => process.exit(1));
const [job] = (await once(process, "message")) as [Job];
const outcome = await perform(job).catch(failure);
process.send!({ outcome }, () => process.exit());
