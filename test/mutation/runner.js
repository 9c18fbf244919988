/**
 * Runs each test once to see which mutants it reaches, and then again under each of those that is still alive.
 * Nothing is loaded anew, so a trial costs only as much as the test's own body.
 */
import { appendFileSync, readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { clearInterval, setImmediate, setInterval } from "node:timers";
import { TestRunner, vi } from "vitest";

const { MUTANTS, MUTATION_LOG } = process.env;
const alive = new Set(JSON.parse(readFileSync(MUTANTS, "utf8")));
const log = (event) => appendFileSync(MUTATION_LOG, `${JSON.stringify(event)}\n`);
const idleMs = () => performance.nodeTiming.idleTime;
let trial;

globalThis.isMutant = (id) => {
  if (!trial) return false;
  trial.reached.add(id);
  if (++trial.switches <= trial.limits.switches) return id === trial.mutant && !trial.hasFailed;
  trial.fail();
  throw new Error("A mutant has made a loop endless");
};

/** A trial spins if it passes too many switches, and hangs if it idles too long. Load changes neither count. */
async function attempt(test, mutant, limits) {
  const startedAt = idleMs();
  const current = (trial = { mutant, limits, switches: 0, reached: new Set(), hasFailed: false });
  const step = (work) =>
    new Promise((resolve) => {
      const from = idleMs();
      const watch = setInterval(() => idleMs() - from > limits.idleMs && current.fail(), 10);
      const end = () => resolve(clearInterval(watch));
      current.fail = () => end((current.hasFailed = true));
      void (async () => work())().then(end, current.fail);
    });
  const onStray = () => current.fail((current.hadStray = true));
  process.on("unhandledRejection", onStray).on("uncaughtException", onStray);
  for (const hook of TestRunner.getSuiteHooks(test.file).beforeEach) await step(() => hook(test.context));
  await step(TestRunner.getTestFn(test));
  for (const hook of test.onFinished?.splice(0).reverse() ?? []) await step(() => hook(test.context));
  await new Promise(setImmediate);
  process.off("unhandledRejection", onStray).off("uncaughtException", onStray);
  vi.useRealTimers();
  trial = undefined;
  return { ...current, idleMs: idleMs() - startedAt };
}

async function kills(test, mutant, limits) {
  const { hasFailed, hadStray } = await attempt(test, mutant, limits);
  // A stray error may come from a timer that an earlier trial left behind.
  return hadStray ? (await attempt(test, mutant, limits)).hasFailed : hasFailed;
}

export default class MutationRunner extends TestRunner {
  async runTask(test) {
    const leaveOut = (why) => log({ test: test.name, why });
    const before = process.cpuUsage();
    const plain = await attempt(test, undefined, { switches: Infinity, idleMs: 10_000 });
    const { user, system } = process.cpuUsage(before);
    if (plain.hasFailed) return leaveOut("fails by itself");
    if (user + system > 300_000 || plain.idleMs > 50) return leaveOut("slow");
    const limits = { switches: plain.switches * 10 + 10_000, idleMs: plain.idleMs * 3 + 50 };
    const reached = [...plain.reached].filter((id) => alive.has(id));
    log({ reached });
    for (const mutant of reached) {
      if (!(await kills(test, mutant, limits))) continue;
      if (await kills(test, undefined, limits)) return leaveOut("cannot be repeated");
      alive.delete(mutant);
      log({ killed: mutant });
    }
  }
}
