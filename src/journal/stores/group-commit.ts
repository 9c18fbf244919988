import { deferred, type Deferred } from "../../support/async.js";
import type { Append, Database, Met } from "./database.js";

/** With groups this small and two of them under way, the host prepares one while the database writes the other. */
export const MAX_GROUP_BYTES = 512 << 10;
const MAX_COMMITS = 2;
/** A commit that takes this long stops counting, so that a few silent connections hold up nobody else. */
const STALLED_AFTER_MS = 250;
const MAX_STALLED = 6;

interface Queued {
  readonly append: Append;
  readonly bytes: number;
  readonly met: Deferred<Met>;
}

/** One commit for the appends of many sessions. */
export class GroupCommit {
  readonly #database: Database;
  readonly #queue: Queued[] = [];
  #commits = 0;
  #stalled = 0;
  #isCommitDue = false;

  constructor(database: Database) {
    this.#database = database;
  }

  write(append: Append, bytes: number): Promise<Met> {
    const met = deferred<Met>();
    this.#queue.push({ append, bytes, met });
    this.#commitSoon();
    return met.promise;
  }

  /** The sessions that one commit wakes all append again before the next tick. */
  #commitSoon(): void {
    if (this.#isCommitDue) return;
    this.#isCommitDue = true;
    process.nextTick(() => {
      this.#isCommitDue = false;
      while (this.#queue.length > 0 && this.#hasRoom) void this.#commit(this.#takeGroup());
    });
  }

  get #hasRoom(): boolean {
    return this.#commits < MAX_COMMITS + Math.min(this.#stalled, MAX_STALLED);
  }

  async #commit(group: Queued[]): Promise<void> {
    this.#commits++;
    let hasStalled = false;
    const timer = setTimeout(() => {
      hasStalled = true;
      this.#stalled++;
      this.#commitSoon();
    }, STALLED_AFTER_MS);
    try {
      const appends = group.map(({ append }) => append);
      const heads = await this.#database.commit(appends, new Date().toISOString());
      group.forEach(({ met }, at) => met.resolve(heads[at]));
    } catch (error) {
      for (const { met } of group) met.reject(error);
    }
    clearTimeout(timer);
    if (hasStalled) this.#stalled--;
    this.#commits--;
    this.#commitSoon();
  }

  #takeGroup(): Queued[] {
    let bytes = 0;
    const end = this.#queue.findIndex((queued) => (bytes += queued.bytes) > MAX_GROUP_BYTES);
    return this.#queue.splice(0, end < 0 ? Infinity : Math.max(1, end));
  }
}
