/** The process that loads the rig, does one job in its session, and exits. */
import { once } from "node:events";
import { messageOf } from "../../errors.js";
import type { RigSettings } from "../../supervisor/rig-options.js";
import type { Rig } from "../../supervisor/rig.js";
import type { Session } from "../../supervisor/session.js";
import { isObject } from "../../support/data.js";
import { exchangeOf } from "../exchange.js";
import { loadRig, reviewerOf } from "../load-rig.js";
import { isFenced, type Job, type Outcome } from "./job.js";
import { answersIn, BUILT_IN_TOOLS, isTypedByUser, QUESTION_TOOL, type HookEvent } from "./protocol.js";
import { answerRequest, loopOf } from "./request.js";

async function perform(job: Job): Promise<Outcome> {
  const { module, event } = job;
  const original = await loadRig(module);
  if (event.hook_event_name === "PermissionRequest") {
    return answerRequest((change) => adapt(original, change), { ...job, event });
  }
  const rig = adapt(original);
  try {
    await record(await rig.openSession({ id: event.session_id }), event);
    return { status: "stored" };
  } finally {
    await rig.shutdown();
  }
}

function adapt(original: Rig, change?: (settings: RigSettings) => Partial<RigSettings>): Rig {
  return original.derive((own) => {
    if (own.store.place === "memory") {
      throw new Error("Each hook is a new process, so the rig needs sqliteStore(path), not memoryStore()");
    }
    const spec = reviewerOf(own);
    const review = { ...own.review, tools: { ...BUILT_IN_TOOLS, ...own.review.tools } };
    // A title would hold up the user's prompt.
    const settings = { ...own, review, specs: new Map([[spec.name, spec]]) };
    return { ...settings, ...change?.(settings) };
  });
}

async function record(session: Session, event: HookEvent): Promise<void> {
  const loop = loopOf(session, event);
  if (event.hook_event_name === "UserPromptSubmit") {
    const origin = isTypedByUser(event) ? "user" : "host";
    await loop.append([{ role: "user", content: event.prompt }], { origin });
  } else if (event.hook_event_name === "Stop" && event.last_assistant_message) {
    await loop.append([{ role: "assistant", content: event.last_assistant_message }]);
  } else if (event.hook_event_name === "PostToolUse" && event.tool_name === QUESTION_TOOL) {
    // The harness adds the answers to the input, where they would be taken for the agent's text.
    const input = { questions: isObject(event.tool_input) ? event.tool_input.questions : undefined };
    const call = { toolName: QUESTION_TOOL, toolCallId: event.tool_use_id, input };
    const value = answersIn(event);
    if (value) await loop.append(exchangeOf(call, { type: "json", value }));
  }
}

function failure(error: unknown): Outcome {
  return isFenced(error) ? { status: "fenced" } : { status: "failed", message: messageOf(error) };
}

// Once the hook has been killed, its turn is another's.
process.on("disconnect", () => process.exit(1));
const [job] = (await once(process, "message")) as [Job];
const outcome = await perform(job).catch(failure);
process.send!({ outcome }, () => process.exit());
