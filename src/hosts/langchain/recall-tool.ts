import { AsyncLocalStorage } from "node:async_hooks";
import { tool, type StructuredToolInterface } from "@langchain/core/tools";
import { DefinitionError } from "../../errors.js";
import type { Loop } from "../../supervisor/loop.js";
import type { Session } from "../../supervisor/session.js";
import {
  loopToSearch,
  RECALL_DESCRIPTION,
  RECALL_NAME,
  recallInput,
  runRecall,
  type RecallToolOptions,
} from "../recall-tool.js";

/** Only these are exempt from review, whatever a tool is called. */
const ours = new WeakSet<object>();
/** The loop whose agent made the call. One tool serves all threads and subagents. */
export const recallingLoop = new AsyncLocalStorage<Loop>();

/** Lets the agent search its own history. Under `hustleMiddleware` it needs no session. */
export function recallTool(session?: Session, options?: RecallToolOptions): StructuredToolInterface {
  const given = session && loopToSearch(session, options);
  const made = tool(
    (input) => {
      const loop = recallingLoop.getStore() ?? given;
      if (loop) return runRecall(loop, input);
      throw new DefinitionError("session", "is needed for recallTool() in an agent without hustleMiddleware");
    },
    { name: RECALL_NAME, description: RECALL_DESCRIPTION, schema: recallInput },
  );
  ours.add(made);
  return made;
}

export function isRecallTool(candidate: unknown): candidate is StructuredToolInterface {
  return ours.has(candidate as object);
}
