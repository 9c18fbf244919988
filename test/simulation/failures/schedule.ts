/** A schedule is all the choices of one simulated life: limits, what the host does and when, and what fails. */
import fc from "fast-check";
import { weighted } from "../choices.js";

const step = fc.record({
  action: weighted({
    append: 5,
    sync: 3,
    compact: 4,
    context: 2,
    review: 8,
    abort: 3,
    shutdown: 1,
    drain: 1,
    reopen: 2,
    restart: 1,
    crash: 1,
    takeover: 1,
  }),
  session: fc.nat(1),
  /** Picks a size, or one of several things that the action could apply to. */
  number: fc.nat(7),
  waitMs: fc.constantFrom(0, 0, 0, 1, 5, 20, 90),
});

const storeCall = fc.record({
  fate: weighted({ works: 150, fails: 1, landsThenFails: 1, hangs: 1, landsLate: 1 }),
  ms: fc.constantFrom(0, 0, 1, 4, 15),
});

const modelCall = fc.record({
  fate: weighted({ answers: 10, unavailable: 1, junk: 1, waitsForAbort: 1, neverSettles: 1, answersLate: 1 }),
  ms: fc.constantFrom(0, 3, 30, 120),
});

export const schedule = fc.record({
  limits: fc.record({
    blockingConcurrent: fc.integer({ min: 1, max: 3 }),
    blockingQueued: fc.nat(3),
    backgroundConcurrent: fc.constant(1),
    backgroundQueued: fc.nat(1),
    rigConcurrent: fc.integer({ min: 1, max: 4 }),
  }),
  compactsInBackground: fc.boolean(),
  steps: fc.array(step, { minLength: 5, maxLength: 40, size: "max" }),
  // Calls take these in turn, and go without trouble once the list is used up.
  storeCalls: fc.array(storeCall, { maxLength: 60, size: "max" }),
  modelCalls: fc.array(modelCall, { maxLength: 20, size: "max" }),
});
