import assert from "node:assert/strict";
import { ACTION } from "../support/workload.js";
import { model, openSession } from "./rigs.js";

/** Calls wait out a pause that is never over, so only the queue itself is timed. */
const throttledCase = {
  name: "queue behind a 429, and cancel",
  size: 1000,
  unit: "owners",
  async prepare(count) {
    const busy = Object.assign(new Error("busy"), {
      statusCode: 429,
      responseHeaders: { "retry-after": "60" },
    });
    let refused = 0;
    const { rig } = await openSession({ model: model(() => (refused++, busy)) });
    const sessions = await Promise.all(
      Array.from({ length: count }, (_, at) => rig.openSession({ owner: `${at}` })),
    );
    return async () => {
      const controllers = sessions.map(() => new AbortController());
      const verdicts = sessions.map((session, at) =>
        session.reviewPermission(ACTION, { signal: controllers[at].signal }),
      );
      const isWorking = (session) => session.tree().lanes[0].runs[0]?.state === "working";
      while (refused === 0 || !sessions.every(isWorking)) await new Promise(setImmediate);
      for (const controller of controllers) controller.abort();
      for (const { error } of await Promise.all(verdicts)) assert.equal(error.reason, "canceled");
    };
  },
};

export const trafficCases = [throttledCase];
