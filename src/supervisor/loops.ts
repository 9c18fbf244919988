/** Opening, restoring and finding a session's loops. */
import { AdmissionError } from "../errors.js";
import type { LoopOpened } from "../journal/records.js";
import { ignore } from "../support/async.js";
import { randomId } from "../support/ids.js";
import { LoopRuntime } from "./loop-runtime.js";
import type { Loop } from "./loop.js";
import type { Supervisor } from "./supervisor.js";

/** A loop, its name or its id. */
export type LoopRef = Loop | string;

/** Revives the journal's loops, and opens any primer that it lacks. */
export async function startLoops(supervisor: Supervisor): Promise<void> {
  const { loops, rig, state } = supervisor;
  for (const { opened } of state.loops.values()) revive(supervisor, opened);
  const missing = rig.primers.filter(
    (name) => !loops.some((loop) => loop.root === loop && loop.opened.name === name),
  );
  await Promise.all(
    missing.map((name) =>
      revive(supervisor, { type: "LoopOpened", loopId: randomId(), name })!.recordOpening(),
    ),
  );
}

export function spawnLoop(supervisor: Supervisor, name: string, parent: LoopRuntime): LoopRuntime {
  parent.requireOpen();
  const opened = {
    type: "LoopOpened",
    loopId: randomId(),
    name,
    parentId: parent.id,
    rootId: parent.root.id,
  } as const;
  const loop = revive(supervisor, opened, parent)!;
  // A failure faults the session, and so reaches whoever uses the loop next.
  loop.recordOpening().catch(ignore);
  return loop;
}

/** A name means the root loop of that name, or else the one spawned last. */
export function findLoop({ loops, rig }: Supervisor, ref: LoopRef = rig.primers[0]!): LoopRuntime {
  const found =
    loops.find(
      (loop) => loop.handle === ref || loop.id === ref || (loop.root === loop && loop.opened.name === ref),
    ) ?? loops.findLast((loop) => loop.opened.name === ref);
  if (found) return found;
  const names = [...new Set(loops.map((loop) => loop.opened.name))].join(", ");
  const wanted = typeof ref === "string" ? `loop "${ref}"` : "such loop";
  throw new AdmissionError("unknown_loop", `This session has no ${wanted}. Its loops are: ${names}`);
}

/** A root loop that the rig no longer defines stays in the journal, unopened, and so do its spawned loops. */
function revive(supervisor: Supervisor, opened: LoopOpened, parent?: LoopRuntime): LoopRuntime | undefined {
  const { loops, rig } = supervisor;
  const root = loops.find((loop) => loop.id === opened.rootId);
  if (opened.rootId !== undefined && !root) return undefined;
  const inherited = root && { ...(parent ?? root).definition, name: opened.name, onClose: undefined };
  const definition = rig.loops.find(({ name }) => name === opened.name) ?? inherited;
  if (!definition) return undefined;
  const loop = new LoopRuntime(supervisor, opened, definition, root);
  loops.push(loop);
  return loop;
}
