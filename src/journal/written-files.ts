/** What the verdicts say of the files that the agent writes. */
import type { Conversation } from "../conversation/conversation.js";
import type { Messages, Rewind } from "../conversation/records.js";
import type { Reviewed } from "./records.js";

export interface Place {
  /** A digest of the workspace's path. */
  readonly workspace: string;
  readonly file: string;
}

interface LoopFiles {
  /** For each file whose edit the model approved as low risk, the `userVersion` at that time. */
  readonly approved: Map<string, number>;
  /** Writes that may not have happened yet, since no tool has given a result after them. */
  readonly pending: Map<string, Reviewed[]>;
}

export class WrittenFiles {
  readonly #loops = new Map<string, LoopFiles>();
  readonly #written = new Set<string>();

  /** Whether the agent has ever set out to write this file. */
  has(place: Place): boolean {
    return this.#written.has(keyOf(place));
  }

  mayEditAgain(loopId: string, place: Place, root: Conversation): boolean {
    return this.#loops.get(loopId)?.approved.get(keyOf(place)) === root.userVersion;
  }

  pendingWrites(loopId: string, place: Place): readonly Reviewed[] {
    return this.#loops.get(loopId)?.pending.get(keyOf(place)) ?? [];
  }

  add(record: Reviewed, root: Conversation): void {
    const { loopId, writes, decision, reason, assessment } = record;
    if (!writes) return;
    const key = keyOf(writes);
    const loop: LoopFiles = this.#loops.get(loopId) ?? { approved: new Map(), pending: new Map() };
    this.#loops.set(loopId, loop);
    this.#written.add(key);
    const others = this.pendingWrites(loopId, writes).filter(({ deed }) => deed !== record.deed);
    loop.pending.set(key, [...others, record]);
    if (reason === "approved" && assessment?.risk === "low") loop.approved.set(key, root.userVersion);
    else if (decision === "ask" || reason === "approved") loop.approved.delete(key);
  }

  follow(record: Messages | Rewind): void {
    const hasResults = record.type === "Messages" && record.messages.some(holdsResult);
    if (hasResults) this.#loops.get(record.loopId)?.pending.clear();
  }

  close(loopId: string): void {
    this.#loops.delete(loopId);
  }
}

function holdsResult({ role, content }: Messages["messages"][number]): boolean {
  return role === "tool" && content.some(({ type }) => type === "tool-result");
}

function keyOf({ workspace, file }: Place): string {
  return `${workspace} ${file}`;
}
