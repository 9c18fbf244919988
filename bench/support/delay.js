import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout } from "node:timers/promises";

/** How long `work` takes, and the event loop's delays meanwhile. A stall counts only between two samples. */
export async function timeWithDelay(work) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await setTimeout(3);
  const start = performance.now();
  await work();
  const ms = performance.now() - start;
  await setTimeout(3);
  delay.disable();
  return { ms, delay };
}
