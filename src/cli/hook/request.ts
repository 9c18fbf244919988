/** One permission request, as a review. */
import type { Action } from "../../facilities/review/assessment.js";
import { describedAs } from "../../facilities/review/options.js";
import { objectionOf } from "../../hosts/objection.js";
import type { Loop } from "../../supervisor/loop.js";
import type { RigSettings } from "../../supervisor/rig-options.js";
import type { Rig } from "../../supervisor/rig.js";
import type { Session } from "../../supervisor/session.js";
import { isObject } from "../../support/data.js";
import { changedBy } from "./guard.js";
import { guardedPaths } from "./guarded-paths.js";
import { isFenced, type Job, type Outcome } from "./job.js";
import type { EventOf, HookEvent } from "./protocol.js";

type RequestJob = Job & { readonly event: EventOf<"PermissionRequest"> };
type Derive = (change?: (settings: RigSettings) => Partial<RigSettings>) => Rig;

const NO_PROMPT = "no prompt of this session is stored. Is the hook set for UserPromptSubmit too?";

export async function answerRequest(derive: Derive, job: RequestJob): Promise<Outcome> {
  const { module, event, project } = job;
  let { veto } = job;
  let action: Action = { toolName: event.tool_name, input: event.tool_input };
  const rig = derive(({ review, store }) => {
    const description = describedAs(review, action.toolName);
    if (isObject(description) && "shell" in description) action = withFolder(action, job);
    const paths = guardedPaths(module, store, [project, event.cwd]);
    const changed = changedBy(action, description, event.cwd, paths);
    veto ??= changed && `it may change ${changed}, on which this hook depends.`;
    // As a review that can only ask, a veto is recorded like any verdict.
    return veto ? { review: { ...review, tools: { ...review.tools, [action.toolName]: "ask" } } } : {};
  });
  try {
    const session = await rig.openSession({ id: event.session_id, workspace: project });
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
function withFolder({ toolName, input }: Action, { event, project }: RequestJob): Action {
  if (!isObject(input)) return { toolName, input };
  const isHidden = event.turn_id !== undefined && !("workdir" in input || "cwd" in input);
  if (isHidden)
    return { toolName, input: { ...input, startsIn: "probably the workspace; Codex does not say" } };
  return { toolName, input: event.cwd === project ? input : { cwd: event.cwd, ...input } };
}

export function loopOf(session: Session, { agent_id }: HookEvent): Loop {
  if (!agent_id) return session.loop();
  const name = `subagent ${agent_id}`;
  try {
    return session.loop(name);
  } catch {
    return session.spawnLoop(name);
  }
}
