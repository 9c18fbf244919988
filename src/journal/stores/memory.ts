import type { JournalRecord } from "../records.js";
import { isNewAppend, PAGE_LENGTH, type SessionInfo, type Store } from "../store.js";
import { DELETION_PAGE_LENGTH } from "./database.js";

interface Journal {
  readonly id: string;
  readonly owner: string | undefined;
  readonly createdAt: number;
  readonly records: JournalRecord[];
  updatedAt: number;
  epoch: number;
}

/** Keeps journals for as long as the store itself is kept. Records are immutable, so it shares them. */
export function memoryStore(): Store {
  const journals = new Map<string, Journal>();
  let sorted: Journal[] | undefined;
  let lastEpoch = 0;

  return {
    place: "memory",
    async open(id, { create, owner }) {
      if (create && !journals.has(id)) {
        const now = Date.now();
        journals.set(id, { id, owner, createdAt: now, updatedAt: now, records: [], epoch: 0 });
        sorted = undefined;
      }
      const journal = journals.get(id);
      if (!journal || !belongsTo(journal, owner)) return undefined;
      journal.epoch = ++lastEpoch;
      return { ...infoOf(journal), epoch: journal.epoch };
    },

    async append(id, epoch, expectedSeq, records) {
      const journal = journals.get(id);
      const head = journal && { epoch: journal.epoch, length: journal.records.length };
      if (!isNewAppend(id, head, epoch, expectedSeq, records.length) || records.length === 0) return;
      for (const record of records) journal!.records.push(record);
      journal!.updatedAt = Math.max(journal!.updatedAt, Date.now());
    },

    async read(id, fromSeq) {
      return journals.get(id)?.records.slice(fromSeq, fromSeq + PAGE_LENGTH) ?? [];
    },

    async describe(id) {
      const journal = journals.get(id);
      return journal && infoOf(journal);
    },

    async list({ owner, after }) {
      sorted ??= [...journals.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
      const page: SessionInfo[] = [];
      for (let at = firstAfter(sorted, after); at < sorted.length && page.length < PAGE_LENGTH; at++) {
        if (belongsTo(sorted[at]!, owner)) page.push(infoOf(sorted[at]!));
      }
      return page;
    },

    async delete(id) {
      journals.delete(id);
      sorted = undefined;
    },

    async deleteInactive({ inactiveSince, owner }) {
      const since = Date.parse(inactiveSince);
      const ids: string[] = [];
      for (const journal of journals.values()) {
        if (journal.updatedAt >= since || !belongsTo(journal, owner)) continue;
        journals.delete(journal.id);
        sorted = undefined;
        ids.push(journal.id);
        if (ids.length === DELETION_PAGE_LENGTH) break;
      }
      return ids;
    },

    async close() {},
  };
}

function belongsTo(journal: Journal, owner: string | undefined): boolean {
  return owner === undefined || owner === journal.owner;
}

function infoOf({ id, owner, createdAt, updatedAt, records }: Journal): SessionInfo {
  return {
    id,
    ...(owner !== undefined && { owner }),
    createdAt: new Date(createdAt).toISOString(),
    updatedAt: new Date(updatedAt).toISOString(),
    length: records.length,
  };
}

function firstAfter(sorted: readonly Journal[], id: string): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1;
    if (sorted[middle]!.id > id) high = middle;
    else low = middle + 1;
  }
  return low;
}
