/** A session's open loops: starting, spawning and finding them. */
import { v4 as randomId } from "uuid";
import { AdmissionError } from "../errors.js";
import type { LoopOpened } from "../journal/records.js";
import { ignore, paced } from "../support/async.js";
import { LoopRuntime, type LoopSession } from "./loop-runtime.js";
import type { LoopDefinition, RigSettings } from "./rig-options.js";

type Definitions = Pick<RigSettings, "loops" | "primers">;

/** The spawned loops of one name are linked, so that the newest is at hand whichever of them closes. */
interface Spawned {
  readonly loop: LoopRuntime;
  older: Spawned | undefined;
  newer?: Spawned;
}

const MAX_NAMES_SHOWN = 20;

export class Loops {
  readonly #rig: Definitions;
  readonly #session: LoopSession;
  readonly #roots: LoopRuntime[] = [];
  /** Most sessions spawn none, and an empty map takes memory. */
  #spawned: { byId: Map<string, Spawned>; newestByName: Map<string, Spawned> } | undefined;

  constructor(rig: Definitions, session: LoopSession) {
    this.#rig = rig;
    this.#session = session;
  }

  /** Revives the journal's loops, and opens those of the first loops that it lacks. */
  async start(): Promise<void> {
    const pace = paced();
    for (const { opened, lineage } of this.#session.scope.state.loops.values()) {
      const root = this.#roots.find(({ id }) => id === opened.rootId);
      const nearest = lineage.map((name) => this.#definitionOf(name)).find(Boolean) ?? root?.definition;
      // A root loop that the rig no longer defines stays in the journal, unopened, and so do its spawned loops.
      if (nearest && (root || opened.rootId === undefined)) this.#add(opened, nearest, root);
      if (pace.isDue()) await pace.breathe();
    }
    const missing = this.#rig.primers.filter((name) => !this.#rootNamed(name));
    await Promise.all(
      missing.map((name) => {
        const opened = { type: "LoopOpened", loopId: randomId(), name } as const;
        return this.#add(opened, this.#definitionOf(name)!).write([opened]);
      }),
    );
  }

  spawn(name: string, parent: LoopRuntime): LoopRuntime {
    parent.requireOpen();
    const opened = {
      type: "LoopOpened",
      loopId: randomId(),
      name,
      parentId: parent.id,
      rootId: parent.root.id,
    } as const;
    const loop = this.#add(opened, this.#definitionOf(name) ?? parent.definition, parent.root);
    // A failure faults the session, and so reaches whoever uses the loop next.
    loop.track(loop.write([opened])).catch(ignore);
    return loop;
  }

  /** A name means the root loop of that name, or else the one spawned last. */
  find(nameOrId: string = this.#rig.primers[0]!): LoopRuntime {
    const found =
      this.#roots.find(({ id }) => id === nameOrId) ??
      this.#spawned?.byId.get(nameOrId)?.loop ??
      this.#rootNamed(nameOrId) ??
      this.#spawned?.newestByName.get(nameOrId)?.loop;
    if (found) return found;
    const roots = this.#roots.map(({ opened }) => opened.name);
    const names = [...new Set([...roots, ...(this.#spawned?.newestByName.keys() ?? [])])];
    const shown = names.slice(0, MAX_NAMES_SHOWN).join(", ") + (names.length > MAX_NAMES_SHOWN ? ", …" : "");
    const wanted = typeof nameOrId === "string" ? `loop "${nameOrId}"` : "such loop";
    throw new AdmissionError("unknown_loop", `This session has no ${wanted}. Its loops are: ${shown}`);
  }

  /** A root loop can still be found when it is closed. */
  async close(loop: LoopRuntime): Promise<void> {
    await loop.close();
    const spawned = this.#spawned?.byId.get(loop.id);
    if (!spawned) return;
    const { byId, newestByName } = this.#spawned!;
    byId.delete(loop.id);
    const { older, newer } = spawned;
    if (older) older.newer = newer;
    if (newer) newer.older = older;
    else if (older) newestByName.set(loop.opened.name, older);
    else newestByName.delete(loop.opened.name);
  }

  #rootNamed(name: string): LoopRuntime | undefined {
    return this.#roots.findLast(({ opened }) => opened.name === name);
  }

  #definitionOf(name: string): LoopDefinition | undefined {
    return this.#rig.loops.find((definition) => definition.name === name);
  }

  /** A loop with no definition of its own has the model of `nearest`, and not its `onClose`. */
  #add(opened: LoopOpened, nearest: LoopDefinition, root?: LoopRuntime): LoopRuntime {
    const { name } = opened;
    const definition = nearest.name === name ? nearest : { ...nearest, name, onClose: undefined };
    const loop = new LoopRuntime(this.#session, opened, definition, root);
    this.#session.closeHooks.add(opened, definition.onClose);
    if (root) this.#link(loop);
    else this.#roots.push(loop);
    return loop;
  }

  #link(loop: LoopRuntime): void {
    this.#spawned ??= { byId: new Map(), newestByName: new Map() };
    const { byId, newestByName } = this.#spawned;
    const spawned: Spawned = { loop, older: newestByName.get(loop.opened.name) };
    if (spawned.older) spawned.older.newer = spawned;
    byId.set(loop.id, spawned);
    newestByName.set(loop.opened.name, spawned);
  }
}
