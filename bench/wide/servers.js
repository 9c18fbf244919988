import assert from "node:assert/strict";
import { oneTurn, USER_MESSAGE } from "../support/workload.js";
import { openSession, stores } from "./rigs.js";

const repeat = async (count, step) => {
  for (let at = 0; at < count; at++) await step(at);
};

const storeCases = (messages, kind, newStore) => [
  {
    name: `openSession in each request, ${kind}`,
    size: 200,
    unit: "requests",
    async prepare(count) {
      const { rig, session, loop } = await openSession(newStore());
      await loop.append(messages(1000));
      return () => repeat(count, () => rig.openSession({ id: session.id }).then(oneTurn));
    },
  },
  {
    name: `forkSession, ${kind}`,
    size: 5000,
    unit: "messages",
    async prepare(count) {
      const { rig, session, loop } = await openSession(newStore());
      await loop.append(messages(count));
      return async () => rig.deleteSession((await rig.forkSession(session.id)).id);
    },
  },
  {
    name: `deleteSessions, ${kind}`,
    size: 100,
    unit: "sessions",
    async prepare(count) {
      const mine = (await openSession(newStore())).rig.forOwner("bench:wide");
      await repeat(count, async () => (await mine.openSession()).loop().append([USER_MESSAGE]));
      const inactiveSince = new Date(Date.now() + 60_000);
      return async () => assert.equal(await mine.deleteSessions({ inactiveSince }), count);
    },
  },
];

export const serverCases = (messages) => [
  ...Object.entries(stores).flatMap(([kind, newStore]) => storeCases(messages, kind, newStore)),
  {
    name: "find each loop by name",
    size: 2000,
    unit: "loops",
    async prepare(count) {
      const { session } = await openSession();
      await repeat(count, (at) => session.spawnLoop(`helper ${at}`));
      await session.idle();
      return () => repeat(count, (at) => session.loop(`helper ${at}`));
    },
  },
];
