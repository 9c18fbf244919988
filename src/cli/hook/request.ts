/** One permission request, as a review. */
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Action } from "../../facilities/review/assessment.js";
import { argumentFor, describedAs } from "../../facilities/review/options.js";
import { objectionOf } from "../../hosts/objection.js";
import type { Rig } from "../../supervisor/rig.js";
import { isObject } from "../../support/data.js";
import { threatOf } from "./guard.js";
import { guardedPaths } from "./guarded-paths.js";
import { isFenced, type Job, type Outcome } from "./job.js";
import { loopOf } from "./record.js";
import type { EventOf } from "./protocol.js";

type Request = EventOf<"PermissionRequest">;

const NO_PROMPT = "no prompt of this session is stored. Is the hook set for UserPromptSubmit too?";

export async function answerRequest(original: Rig, event: Request, job: Job): Promise<Outcome> {
  const { review, store } = original.settings;
  const toolName = event.tool_name;
  const description = describedAs(review, toolName);
  const isShell = argumentFor(description, "shell") !== undefined;
  const action: Action = { toolName, input: isShell ? shellInput(event, job.project) : event.tool_input };
  const guarded = guardedPaths(job.module, store, [job.project, event.cwd]);
  const suspects = isShell && hidesFolder(event) ? [dirname(job.module), join(homedir(), ".codex")] : [];
  const threats = [event.cwd, ...suspects].map((folder) => threatOf(action, description, folder, guarded));
  const veto = job.veto ?? threats.find(Boolean);

  // As a review that can only ask, a veto is recorded like any verdict.
  const rig = veto
    ? original.derive({ review: { ...review, tools: { ...review.tools, [toolName]: "ask" } } })
    : original;
  try {
    const session = await rig.openSession({ id: event.session_id, workspace: job.project });
    if (!session.loop().messages.some(({ role }) => role === "user")) return asked(veto ?? NO_PROMPT);
    const verdict = await session.reviewPermission(action, { loop: loopOf(session, event) });
    if (veto) return asked(veto);
    if (verdict.decision === "allow") return { status: "allowed" };
    if (isFenced(verdict.error)) return { status: "fenced" };
    return { status: "asked", message: objectionOf(verdict, "person") };
  } finally {
    await rig.shutdown();
  }
}

function asked(because: string): Outcome {
  return { status: "asked", message: `Not approved automatically: ${because}` };
}

/** The rules must know where a command starts. An argument that they do not know keeps them from proving anything. */
function shellInput(event: Request, project: string): unknown {
  const { tool_input: input, cwd } = event;
  if (!isObject(input)) return input;
  if (hidesFolder(event)) return { ...input, startsIn: "probably the workspace; Codex does not say" };
  return cwd === project ? input : { cwd, ...input };
}

/** Codex lets the agent choose a command's folder, and leaves that out of the request. */
function hidesFolder({ turn_id }: Request): boolean {
  return turn_id !== undefined;
}
