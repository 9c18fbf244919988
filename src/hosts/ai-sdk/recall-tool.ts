import { tool, type Tool } from "ai";
import type { Loop } from "../../supervisor/loop.js";
import type { Session } from "../../supervisor/session.js";
import {
  loopToSearch,
  RECALL_DESCRIPTION,
  RECALL_NAME,
  recallInput,
  runRecall,
  type RecallInput,
  type RecallToolOptions,
} from "../recall-tool.js";

/** Only code of ours is exempt from review, whatever a tool is called. */
const executors = new WeakSet<object>();
/** By a call's input, the loop whose agent made it: a subagent is often given its parent's tools. */
const callers = new WeakMap<object, Loop>();

/** Lets the agent search its own history: `tools: { recall: recallTool(session) }`. */
export function recallTool(session: Session, options?: RecallToolOptions): Tool<RecallInput, string> {
  const loop = loopToSearch(session, options);
  const execute = (input: RecallInput) => runRecall(callers.get(input) ?? loop, input);
  executors.add(execute);
  // The hooks see the agent's tools only after the first step's compaction.
  loop.expectRecallTool(RECALL_NAME);
  return tool({ description: RECALL_DESCRIPTION, inputSchema: recallInput, execute });
}

/** Whether `called` is the recall tool. If so, this call will search `loop`. */
export function claimRecall(called: Tool | undefined, input: unknown, loop: Loop): boolean {
  if (!called?.execute || !executors.has(called.execute)) return false;
  callers.set(Object(input) as object, loop);
  return true;
}

/** Only for the summary's mention of it, since a request shows no more than a description. */
export function recallToolAmong(
  tools: readonly { name: string; description?: string }[] = [],
): string | undefined {
  return tools.find(({ description }) => description === RECALL_DESCRIPTION)?.name;
}
