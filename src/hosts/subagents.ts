/**
 * Tells a subagent from a newer request. Both begin a call while another has a tool at work, but only a subagent
 * does so from inside that tool. On its parent's loop, its prompt would pass for the user's words.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import type { Difference } from "../conversation/diff.js";
import { DefinitionError } from "../errors.js";
import type { Call } from "../supervisor/call.js";

/** The ids of the tool calls that the current code runs within. An adapter that can tell sets it. */
export const enclosingTools = new AsyncLocalStorage<readonly string[]>();

/** The calls whose tools run with `enclosingTools` set. */
export const followedCalls = new WeakSet<Call>();

/** Call this where the new call begins. Without a context to go by, an unrelated history is the sign. */
export function subagentGuard(isLoopNamed: boolean): (previous: Call, difference: Difference) => void {
  const enclosing = enclosingTools.getStore() ?? [];
  return (previous, { isUnrelated }) => {
    const { toolsAtWork } = previous;
    const isInside = enclosing.some((id) => toolsAtWork.has(id));
    const isLikely = !followedCalls.has(previous) && !isLoopNamed && toolsAtWork.size > 0 && isUnrelated;
    if (!isInside && !isLikely) return;
    throw new DefinitionError(
      "loop",
      "this call began while a tool of another call on the same loop was at work. " +
        "Give a subagent a loop of its own: { loop: session.spawnLoop(name) }" +
        (isInside ? "" : ". If it is no subagent, name its loop: { loop: session.loop() }"),
    );
  };
}
