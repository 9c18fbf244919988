/** A session's open loops: starting, spawning and finding them. */
import { v4 as randomId } from "uuid";
import { AdmissionError } from "../errors.js";
import type { LoopOpened } from "../journal/records.js";
import { ignore } from "../support/async.js";
import { LoopRuntime, type LoopSession } from "./loop-runtime.js";
import { Loop } from "./loop.js";
import type { LoopDefinition, RigSettings } from "./rig-options.js";

/** A loop, its name or its id. */
export type LoopRef = Loop | string;

export interface OpenLoop {
  readonly runtime: LoopRuntime;
  readonly handle: Loop;
}

type Definitions = Pick<RigSettings, "loops" | "primers">;

export class Loops {
  readonly #rig: Definitions;
  readonly #session: LoopSession;
  readonly #byId = new Map<string, OpenLoop>();
  readonly #rootsByName = new Map<string, OpenLoop>();

  constructor(rig: Definitions, session: LoopSession) {
    this.#rig = rig;
    this.#session = session;
  }

  /** Revives the journal's loops, and opens those of the first loops that it lacks. */
  async start(): Promise<void> {
    for (const { opened, lineage } of this.#session.scope.state.loops.values()) {
      const root = this.#byId.get(opened.rootId ?? "")?.runtime;
      const nearest = lineage.map((name) => this.#definitionOf(name)).find(Boolean) ?? root?.definition;
      // A root loop that the rig no longer defines stays in the journal, unopened, and so do its spawned loops.
      if (nearest && (root || opened.rootId === undefined)) this.#add(opened, nearest, root);
    }
    const missing = this.#rig.primers.filter((name) => !this.#rootsByName.has(name));
    await Promise.all(
      missing.map((name) => {
        const opened = { type: "LoopOpened", loopId: randomId(), name } as const;
        return this.#add(opened, this.#definitionOf(name)!).runtime.write([opened]);
      }),
    );
  }

  spawn(name: string, parent: LoopRuntime): Loop {
    parent.requireOpen();
    const opened = {
      type: "LoopOpened",
      loopId: randomId(),
      name,
      parentId: parent.id,
      rootId: parent.root.id,
    } as const;
    const { runtime, handle } = this.#add(opened, this.#definitionOf(name) ?? parent.definition, parent.root);
    // A failure faults the session, and so reaches whoever uses the loop next.
    runtime.track(runtime.write([opened])).catch(ignore);
    return handle;
  }

  /** A name means the root loop of that name, or else the one spawned last. */
  find(ref: LoopRef = this.#rig.primers[0]!): OpenLoop {
    const key = ref instanceof Loop ? ref.id : ref;
    const found =
      this.#byId.get(key) ??
      this.#rootsByName.get(key) ??
      [...this.#byId.values()].findLast(({ handle }) => handle.name === key);
    if (found) return found;
    const names = [...new Set([...this.#byId.values()].map(({ handle }) => handle.name))].join(", ");
    const wanted = typeof ref === "string" ? `loop "${ref}"` : "such loop";
    throw new AdmissionError("unknown_loop", `This session has no ${wanted}. Its loops are: ${names}`);
  }

  async tearDown(): Promise<void> {
    await Promise.all([...this.#byId.values()].map(({ runtime }) => runtime.tearDown()));
  }

  #definitionOf(name: string): LoopDefinition | undefined {
    return this.#rig.loops.find((definition) => definition.name === name);
  }

  /** A loop with no definition of its own has the model of `nearest`, and not its `onClose`. */
  #add(opened: LoopOpened, nearest: LoopDefinition, root?: LoopRuntime): OpenLoop {
    const { loopId, name } = opened;
    const definition = nearest.name === name ? nearest : { ...nearest, name, onClose: undefined };
    const runtime = new LoopRuntime(this.#session, opened, definition, root);
    const forget = () => void this.#byId.delete(loopId);
    const loop = { runtime, handle: new Loop(runtime, root ? forget : ignore) };
    this.#byId.set(loopId, loop);
    if (!root) this.#rootsByName.set(name, loop);
    return loop;
  }
}
