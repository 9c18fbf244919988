import {
  compactionHustle,
  defineRig,
  memoryStore,
  permissionReviewHustle,
  sqliteStore,
} from "hustle-runtime";
import { postgresStore } from "hustle-runtime/postgres";
import { scratchFolder } from "../support/scratch.js";
import { ASSESSMENT, oneTurn, SUMMARY } from "../support/workload.js";
import { scriptedModel } from "hustle-runtime/testing";

const postgres = process.env.HUSTLE_TEST_POSTGRES;

/** Each gives a store and the location that the command takes. PostgreSQL is left out without a server. */
export const stores = {
  memory: () => ({ store: memoryStore() }),
  SQLite: (location = `${scratchFolder()}/store.db`) => ({ store: sqliteStore(location), location }),
  ...(postgres && { PostgreSQL: () => ({ store: postgresStore(postgres), location: postgres }) }),
};

export const model = (respond) =>
  scriptedModel((call) => oneTurn().then(() => respond(call)), { record: false });
const sideModel = model(({ tools }) => (tools ? { answer: ASSESSMENT } : SUMMARY));
const opened = [];

export async function openSession({
  store = memoryStore(),
  model = sideModel,
  contextWindow = 200_000,
  review,
  workspace,
  id,
} = {}) {
  const rig = defineRig({
    loops: [{ name: "assistant", model, contextWindow }],
    store,
    hustles: [compactionHustle(), permissionReviewHustle()],
    review,
  });
  const session = await rig.openSession({ workspace, id });
  opened.push({ rig, session });
  return { rig, session, loop: session.loop() };
}

export async function shutDownRigs() {
  for (const { rig, session } of opened.splice(0)) {
    await rig.deleteSession(session.id);
    await rig.shutdown();
  }
}
