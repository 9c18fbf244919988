import { subscribe, unsubscribe } from "node:diagnostics_channel";
import {
  ACTOR_CHANNEL,
  compactionHustle,
  defineRig,
  memoryStore,
  permissionReviewHustle,
} from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { onTestFinished, vi } from "vitest";

export const SUMMARY = "The work so far, in brief.";
export const LS = { toolName: "bash", input: { command: "ls" } };

/** Summarizes when asked for text, and allows when asked for a verdict. */
export const agreeable = (call) => (call.tools ? assessment() : SUMMARY);

/** A rig that is shut down when the test ends. */
export function testRig({
  script = agreeable,
  model = scriptedModel(script),
  contextWindow = 100_000,
  onClose,
  ...options
} = {}) {
  const rig = defineRig({
    loops: [{ name: "assistant", model, contextWindow, onClose }],
    store: memoryStore(),
    hustles: [compactionHustle(), permissionReviewHustle()],
    ...options,
  });
  onTestFinished(async () => {
    const stopped = rig.shutdown();
    if (vi.isFakeTimers()) await vi.runAllTimersAsync();
    await stopped;
    vi.useRealTimers();
  });
  return { rig, model };
}

export async function testSession({ workspace, messages, ...options } = {}) {
  const { rig, model } = testRig(options);
  const session = await rig.openSession({ workspace });
  const loop = session.loop();
  const faults = [];
  session.on("fault", (fault) => faults.push(fault));
  if (messages) await loop.append(messages);
  return { rig, model, session, loop, faults, audit: () => collect(rig.audit(session.id)) };
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export const rejection = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, but got ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** Lets everything run that waits only on promises. */
export const settle = () => (vi.isFakeTimers() ? vi.advanceTimersByTimeAsync(0) : new Promise(setImmediate));

export const never = () => new Promise(() => {});

/** Holds whoever passes it until it is opened. `reached` resolves once `count` are waiting. */
export function gate(count = 1) {
  let open, arrive;
  const opened = new Promise((resolve) => (open = resolve));
  const reached = new Promise((resolve) => (arrive = resolve));
  const pass = (signal?) => {
    if (--count === 0) arrive();
    return new Promise((resolve, reject) => {
      void opened.then(resolve);
      signal?.addEventListener("abort", () => reject(signal.reason));
    });
  };
  return { open, reached, pass };
}

/** A script whose calls wait at `held`, and stop waiting when they are aborted. */
export const heldAt =
  (held, script = agreeable) =>
  async (call) => {
    await held.pass(call.abortSignal);
    return script(call);
  };

export function watchActors() {
  const events = [];
  const listener = (event) => events.push(event);
  subscribe(ACTOR_CHANNEL, listener);
  onTestFinished(() => void unsubscribe(ACTOR_CHANNEL, listener));
  return events;
}

/** A memory store whose appends first pass through `before`, which may wait or throw. */
export function interceptedStore(before, inner = memoryStore()) {
  return {
    ...inner,
    async append(id, epoch, seq, records) {
      await before(records.map(({ type }) => type));
      await inner.append(id, epoch, seq, records);
    },
  };
}

export const httpError = (statusCode, fields = {}) =>
  Object.assign(new Error(`HTTP ${statusCode}`), { statusCode, ...fields });
