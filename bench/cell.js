// One cell of the table, in a process of its own: node --expose-gc bench/cell.js STACK MEASURE [OPTIONS AS JSON]
import assert from "node:assert/strict";
import { timeWithDelay } from "./support/delay.js";
import { median } from "./support/figures.js";
import { scratchFolder } from "./support/scratch.js";
import { conversation, counts, oneTurn, USER_MESSAGE } from "./support/workload.js";

const WARM_UP_MS = 1000;
const MEASURE_MS = 1000;
const [stackName, measureName, json = "{}"] = process.argv.slice(2);

async function setUp(sessionCount, options = {}) {
  const stack = (await import(`./stacks/${stackName}.js`)).start({ folder: scratchFolder(), ...options });
  const sessions = await Promise.all(Array.from({ length: sessionCount }, stack.open));
  if (options.job === "review") {
    await Promise.all(sessions.map((session) => stack.append(session, [USER_MESSAGE])));
  }
  let done = 0;
  return {
    stack,
    sessions,
    perform: async (session) => {
      if (options.job === "review") assert.equal(await stack.review(session), "allow");
      else {
        await stack.append(session, conversation());
        assert.ok(await stack.compact(session));
      }
      done++;
    },
    /** No figure counts unless all of the work was done. */
    async verify() {
      const [modelCalls, toolResults] = options.job === "review" ? [3, 4] : [1, 0];
      assert.deepEqual(counts, { modelCalls: done * modelCalls, toolResults: done * toolResults });
      if (options.job === "compact") assert.ok(sessions.every(stack.hasSummary));
      assert.equal(await stack.auditCount(), done * 2);
      await stack.shutdown();
    },
  };
}

/** Keeps every session busy for `ms`, and returns how long each job took and how long all took. */
async function drive({ sessions, perform }, ms) {
  const start = performance.now();
  const durations = [];
  await Promise.all(
    sessions.map(async (session) => {
      for (let began = start; began - start < ms;) {
        await perform(session);
        durations.push(performance.now() - began);
        began += durations.at(-1);
      }
    }),
  );
  return { durations, elapsed: performance.now() - start };
}

async function warmThenDrive(sessionCount, options) {
  const cell = await setUp(sessionCount, options);
  // The first job starts any threads, so that the warm-up is spent on warming up.
  await cell.perform(cell.sessions[0]);
  await drive(cell, WARM_UP_MS);
  const result = await drive(cell, MEASURE_MS);
  await cell.verify();
  return result;
}

const measures = {
  async throughput(options) {
    const { durations, elapsed } = await warmThenDrive(64, options);
    return { value: (durations.length / elapsed) * 1000 };
  },

  async latency(options) {
    return { value: median((await warmThenDrive(1, options)).durations) };
  },

  async stall({ sessions }) {
    const cell = await setUp(sessions, { job: "review", burns: true });
    await cell.perform(cell.sessions[0]);
    const { delay } = await timeWithDelay(() => drive(cell, MEASURE_MS));
    await cell.verify();
    return { value: delay.percentile(99) / 1e6 };
  },

  async crowd() {
    let wait = oneTurn;
    const cell = await setUp(5000, { job: "review", wait: () => wait() });
    for (const session of cell.sessions.slice(0, 500)) await cell.perform(session);
    wait = () => new Promise((resolve) => setTimeout(resolve, 1000));
    const start = performance.now();
    await Promise.all(cell.sessions.map(cell.perform));
    const figures = {
      seconds: (performance.now() - start) / 1000,
      megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6,
    };
    await cell.verify();
    return figures;
  },

  async shutdown() {
    async function round(count) {
      let inFlight = 0;
      const wait = (signal) =>
        new Promise(
          (_, reject) => (inFlight++, signal.addEventListener("abort", () => reject(signal.reason))),
        );
      const { stack, sessions } = await setUp(count, { wait });
      const verdicts = sessions.map(stack.review);
      while (inFlight < count) await oneTurn();
      globalThis.gc();
      const start = performance.now();
      await stack.shutdown();
      const decisions = await Promise.all(verdicts);
      const value = performance.now() - start;
      assert.deepEqual(new Set(decisions), new Set(["ask"]));
      if (stack.auditCount) assert.equal(await stack.auditCount(), count * 2);
      return { value };
    }
    await round(2000);
    return round(10_000);
  },
};

console.log(JSON.stringify(await measures[measureName](JSON.parse(json))));
