/**
 * Tells a subagent from a newer request. Both begin a call on a loop that has one, but only a subagent does so from
 * inside that call's tool. On its parent's loop, its prompt would pass for the user's words.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import type { Difference } from "../conversation/diff.js";
import { DefinitionError } from "../errors.js";
import type { Call } from "../supervisor/call.js";

export interface Nesting {
  /** The calls whose tools the current code was started by. */
  readonly enclosing: readonly Call[];
  /** The call that the current code belongs to, once it has begun. */
  call?: Call;
}

/** An adapter that can tell sets it. */
export const nesting = new AsyncLocalStorage<Nesting>();

/** The calls whose tools run with `nesting` set. */
export const followedCalls = new WeakSet<Call>();

/** The nesting of code that a tool of `call` runs. */
export function insideToolOf(call: Call | undefined): Nesting {
  return { enclosing: [...(nesting.getStore()?.enclosing ?? []), ...(call ? [call] : [])] };
}

/** Call this where the new call begins. Without a context to go by, an unrelated history is the sign. */
export function subagentGuard(isLoopNamed: boolean): (previous: Call, difference: Difference) => void {
  const parents = nesting.getStore()?.enclosing ?? [];
  return (previous, { isUnrelated }) => {
    const isAtWork = previous.toolsAtWork.size > 0;
    const isCertain = isAtWork && parents.includes(previous);
    // A tool may leave a subagent running. It may also have started a server, whose requests are not subagents.
    const isLikely = followedCalls.has(previous)
      ? parents.some((parent) => parent.loopId === previous.loopId)
      : isAtWork && isUnrelated;
    if (!isCertain && (!isLikely || isLoopNamed)) return;
    throw new DefinitionError(
      "loop",
      "this call seems to come from a tool of another call on the same loop. " +
        "Give a subagent a loop of its own: { loop: session.spawnLoop(name) }" +
        (isCertain ? "" : ". If it is no subagent, name its loop: { loop: session.loop() }"),
    );
  };
}
