import { assessment, scriptedModel } from "hustle-runtime/testing";
import { onTestFinished } from "vitest";
import { httpError } from "./rig.js";

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
export const tooMany = (seconds?) =>
  httpError(429, seconds && { responseHeaders: { "retry-after": `${seconds}` } });
export const reasons = async (verdicts) => new Set((await Promise.all(verdicts)).map(({ reason }) => reason));

/** It takes 80 ms to refuse, and two seconds to answer. Each `key()` is a new model on the same account. */
export function provider(admits, retryAfter?) {
  const seen = [];
  const accepted = [];
  async function script() {
    const isAdmitted = admits();
    seen.push(performance.now());
    if (isAdmitted) accepted.push(performance.now());
    await sleep(isAdmitted ? 2000 : 80);
    return isAdmitted ? assessment() : tooMany(retryAfter);
  }
  return { seen, accepted, key: () => scriptedModel(script, { record: false }) };
}

export function seedRandom(seed = 1) {
  const { random } = Math;
  Math.random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  onTestFinished(() => void (Math.random = random));
}
