/**
 * Runs each test once to see which mutants it reaches, and then again under each of those that is still alive.
 * Nothing is loaded anew, so a trial costs only as much as the test's own body.
 */
import { appendFileSync, readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { clearInterval, setImmediate, setInterval } from "node:timers";
import { TestRunner, vi } from "vitest";

const { MUTANTS, MUTATION_LOG, MUTATION_SLOW } = process.env;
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
  const [startedAt, cpuBefore] = [idleMs(), process.cpuUsage()];
  const current = (trial = { mutant, limits, switches: 0, reached: new Set(), hasFailed: false });
  const failInDoubt = () => current.fail((current.isInDoubt = true));
  const step = (work) =>
    new Promise((resolve) => {
      const from = idleMs();
      const watch = setInterval(() => idleMs() - from > limits.idleMs && failInDoubt(), 10);
      const end = () => resolve(clearInterval(watch));
      current.fail = () => end((current.hasFailed = true));
      void (async () => work())().then(end, current.fail);
    });
  process.on("unhandledRejection", failInDoubt).on("uncaughtException", failInDoubt);
  const { beforeEach, afterEach } = TestRunner.getSuiteHooks(test.file);
  for (const hook of beforeEach) await step(() => hook(test.context));
  await step(TestRunner.getTestFn(test));
  for (const hook of afterEach) await step(() => hook(test.context));
  for (const hook of test.onFinished?.splice(0).reverse() ?? []) await step(() => hook(test.context));
  await new Promise(setImmediate);
  process.off("unhandledRejection", failInDoubt).off("uncaughtException", failInDoubt);
  // `expect.soft` does not throw.
  if (test.result.errors?.splice(0).length > 0) current.hasFailed = true;
  test.result.state = "run";
  vi.useRealTimers();
  trial = undefined;
  const { user, system } = process.cpuUsage(cpuBefore);
  return { ...current, idleMs: idleMs() - startedAt, cpuMs: (user + system) / 1000 };
}

const isSlow = ({ cpuMs, idleMs }, times = 1) => cpuMs > 300 * times || idleMs > 50 * times;

/** With no mutant. A test may be slow only the first time, when it loads or warms up some code. */
async function rehearse(test) {
  const play = () => attempt(test, undefined, { switches: Infinity, idleMs: 10_000 });
  const first = await play();
  return isSlow(first) && !isSlow(first, 4) && !first.hasFailed ? play() : first;
}

async function kills(test, mutant, limits) {
  const { hasFailed, isInDoubt } = await attempt(test, mutant, limits);
  // A stray error may come from a timer that an earlier trial left behind, and a long wait from the disk.
  return isInDoubt ? (await attempt(test, mutant, limits)).hasFailed : hasFailed;
}

export default class MutationRunner extends TestRunner {
  async runTask(test) {
    const leaveOut = (why) => log({ test: test.name, why });
    const plain = await rehearse(test);
    if (plain.hasFailed) return leaveOut("fails by itself");
    if (isSlow(plain) && !MUTATION_SLOW) return leaveOut("slow");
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
