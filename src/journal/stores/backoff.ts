import { pause } from "../../support/async.js";

const RETRY_FOR_MS = 30_000;
const FIRST_RETRY_MS = 10;
const LONGEST_RETRY_MS = 500;

/** Returns a function that waits a little longer each time, and resolves to false when it is time to give up. */
export function backoff(): () => Promise<boolean> {
  const giveUpAt = performance.now() + RETRY_FOR_MS;
  let delay = FIRST_RETRY_MS;
  return async () => {
    if (performance.now() + delay > giveUpAt) return false;
    await pause(delay);
    delay = Math.min(delay * 2, LONGEST_RETRY_MS);
    return true;
  };
}
