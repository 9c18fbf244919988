/** What the verdicts and the history say of the files that the agent writes. */
import { deedOf, type Consent } from "../conversation/consent.js";
import type { Conversation } from "../conversation/conversation.js";
import type { Messages } from "../conversation/records.js";
import { NO_ROLES, type ToolRoles } from "../conversation/tool-roles.js";
import { partsOf } from "../transcript/message.js";
import type { Reviewed } from "./records.js";

export interface Place {
  /** A digest of the workspace's path. */
  readonly workspace: string;
  readonly file: string;
}

/** A call that was to write a file that did not exist. */
interface Creation extends Place {
  readonly order: number;
  readonly deed: string;
  readonly isAllowed: boolean;
  /** That of the root loop whose agent made it. */
  readonly rootId: string;
}

interface LoopFiles {
  /** For each file whose edit the model approved as low risk, the `userVersion` at that time. */
  readonly approved: Map<string, number>;
  /** By deed: writes that may not have happened yet, since no tool has given a result after them. */
  readonly pending: Map<string, Reviewed>;
}

/** A host that stores no results leaves every write pending. */
const MAX_PENDING = 256;

export class WrittenFiles {
  readonly #loops = new Map<string, LoopFiles>();
  readonly #written = new Set<string>();
  readonly #filled = new Set<string>();
  readonly #secretDeeds = new Set<string>();
  readonly #named = new Set<string>();
  readonly #creations = new Map<string, Creation>();

  /** Whether a write to this file was ever reviewed. */
  has(place: Place): boolean {
    return this.#written.has(keyOf(place));
  }

  /** Whether a command that was reviewed was to fill it with text of its own. */
  wasFilled(place: Place): boolean {
    return this.#filled.has(keyOf(place));
  }

  /** Whether a review found that this call writes a secret file, however its path is spelled. */
  wroteSecret(call: Parameters<typeof deedOf>[0]): boolean {
    return this.#secretDeeds.size > 0 && this.#secretDeeds.has(deedOf(call));
  }

  /** Whether a call in the history, reviewed or not, was to write a file by this spelling. */
  wasNamed(path: string): boolean {
    return this.#named.has(path);
  }

  /** The files that were not there until the agent was let write them, oldest first. */
  created(workspace: string, rootId: string, consent: Consent): Creation[] {
    const approved = new Set(consent.answers.flatMap(({ approved, deed }) => (approved ? [deed] : [])));
    return [...this.#creations.values()].filter(
      (made) =>
        made.workspace === workspace && made.rootId === rootId && (made.isAllowed || approved.has(made.deed)),
    );
  }

  mayEditAgain(loopId: string, place: Place, root: Conversation): boolean {
    return this.#loops.get(loopId)?.approved.get(keyOf(place)) === root.userVersion;
  }

  pendingWrites(loopId: string): Reviewed[] {
    return [...(this.#loops.get(loopId)?.pending.values() ?? [])];
  }

  add(record: Reviewed, rootId: string, root: Conversation): void {
    const { loopId, writes, fills, deed, decision, reason, assessment } = record;
    if (!writes && !fills) return;
    const loop: LoopFiles = this.#loops.get(loopId) ?? { approved: new Map(), pending: new Map() };
    this.#loops.set(loopId, loop);
    loop.pending.set(deed, record);
    if (loop.pending.size > MAX_PENDING) loop.pending.delete(loop.pending.keys().next().value!);
    fills?.files.forEach((file) => this.#filled.add(keyOf({ ...fills, file })));
    if (!writes) return;
    const key = keyOf(writes);
    this.#written.add(key);
    if (writes.isSecret) this.#secretDeeds.add(deed);
    if (reason === "approved" && assessment?.risk === "low") loop.approved.set(key, root.userVersion);
    else if (decision === "ask" || reason === "approved") loop.approved.delete(key);
    if (!writes.isNew) return;
    this.#creations.delete(key);
    const order = root.consent.nextOrder();
    this.#creations.set(key, { ...writes, order, deed, rootId, isAllowed: decision === "allow" });
  }

  follow({ loopId, messages }: Messages, tools: ToolRoles): void {
    if (tools === NO_ROLES) return;
    for (const part of messages.flatMap(partsOf)) {
      if (part.type === "tool-result") this.#loops.get(loopId)?.pending.clear();
      const path = part.type === "tool-call" ? tools.pathWrittenBy(part) : undefined;
      if (path !== undefined) this.#named.add(path);
    }
  }

  close(loopId: string): void {
    this.#loops.delete(loopId);
  }
}

function keyOf({ workspace, file }: Place): string {
  return `${workspace} ${file}`;
}
