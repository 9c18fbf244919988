import type { SessionInfo, Store } from "../../journal/store.js";
import { listSessions, readSession } from "../../supervisor/archive.js";
import { sum } from "../../support/data.js";
import { command, json, owner } from "../command.js";
import { ifReadable, withStore } from "../stores.js";
import { asJson, table, type Columns } from "../text.js";

interface Row extends SessionInfo {
  title?: string;
  runs?: number;
  interrupted?: number;
  unreadable?: true;
}

const COLUMNS: Columns<Row> = {
  Session: (row) => row.id,
  Owner: (row) => row.owner,
  Created: (row) => row.createdAt,
  "Last used": (row) => row.updatedAt,
  Records: (row) => row.length,
  Runs: (row) => row.runs,
  Interrupted: (row) => row.interrupted,
  Title: (row) => (row.unreadable ? "(unreadable)" : row.title),
};

export const sessions = command({
  parameters: ["STORE"],
  summary: "List the sessions",
  options: { owner, json },
  run: ([location], options) =>
    withStore(location!, async (store) => {
      const rows: Row[] = [];
      for await (const info of listSessions(store, options.owner)) rows.push(await rowOf(store, info));
      if (options.json) return asJson(rows);
      return rows.length > 0 ? table(rows, COLUMNS) : "No sessions.";
    }),
});

async function rowOf(store: Store, info: SessionInfo): Promise<Row> {
  const session = await ifReadable(info.id, readSession(store, info.id));
  if (!session) return { ...info, unreadable: true };
  const interrupted = session.interrupted.length;
  return {
    ...info,
    title: session.title,
    runs: sum(session.usage, ({ runs }) => runs) + interrupted,
    interrupted,
  };
}
