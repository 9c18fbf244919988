import { deleteInactive } from "../../journal/delete-inactive.js";
import type { Inactivity, SessionInfo, Store } from "../../journal/store.js";
import { listSessions } from "../../supervisor/archive.js";
import { command, json, owner, UsageError } from "../command.js";
import { withStore } from "../stores.js";
import { asJson, table, type Columns } from "../text.js";
import { timeOf } from "../time.js";

const COLUMNS: Columns<SessionInfo> = {
  Session: (info) => info.id,
  Owner: (info) => info.owner,
  "Last used": (info) => info.updatedAt,
  Records: (info) => info.length,
};

const NO_TIMES =
  "This store is of format 1, which keeps no time of last use. Once a rig opens it, its sessions count as used then.";

export const prune = command({
  parameters: ["STORE"],
  summary: "List the inactive sessions, and with --yes delete them",
  options: {
    inactive: { value: "TIME", help: "Required. Not used since then: an age such as 30d, or a date" },
    yes: { help: "Delete them" },
    owner,
    json,
  },
  async run([location], options) {
    if (options.inactive === undefined) throw new UsageError("--inactive is missing");
    const filter = { inactiveSince: timeOf("inactive", options.inactive), owner: options.owner };
    // Looking first, read-only, keeps a mistyped path from becoming a new store.
    let sessions = await withStore(location!, (store) => findInactive(store, filter));
    if (options.yes && sessions.length > 0) {
      const deleted = new Set<string>();
      await withStore(location!, (store) => deleteInactive(store, filter, (id) => deleted.add(id)), {
        readOnly: false,
      });
      sessions = sessions.filter(({ id }) => deleted.has(id));
    }

    if (options.json) {
      return asJson({ inactiveSince: filter.inactiveSince, deleted: Boolean(options.yes), sessions });
    }
    if (sessions.length === 0) return `No session has been inactive since ${filter.inactiveSince}.`;
    const what = `${sessions.length} session${sessions.length > 1 ? "s" : ""} not used since ${filter.inactiveSince}`;
    return `${table(sessions, COLUMNS)}\n\n${options.yes ? `Deleted ${what}.` : `Add --yes to delete ${what}.`}`;
  },
});

async function findInactive(store: Store, { inactiveSince, owner }: Inactivity): Promise<SessionInfo[]> {
  const inactive: SessionInfo[] = [];
  for await (const info of listSessions(store, owner)) {
    if (info.updatedAt === undefined) throw new Error(NO_TIMES);
    if (info.updatedAt < inactiveSince) inactive.push(info);
  }
  return inactive;
}
