/** All the choices of one simulated conversation: how the host passes its history, and what the user does. */
import fc from "fast-check";
import { weighted } from "../choices.js";

const lens = weighted({
  whole: 3,
  window: 2,
  firstAndWindow: 1,
  blanked: 1,
  pruned: 1,
  handedBack: 2,
  turn: 1,
});

const step = fc.record({
  action: weighted({
    say: 6,
    edit: 2,
    regenerate: 1,
    release: 6,
    subagent: 1,
    compact: 1,
    restore: 2,
    evict: 1,
    fork: 1,
    changeLens: 1,
  }),
  lens,
  /** Picks a place, in hundredths, among whatever the action applies to. */
  place: fc.nat(99),
  /** What the agent does at each step of the call, before it replies in words. */
  tools: fc.array(
    fc.record({ deed: fc.nat(2), fate: weighted({ runs: 4, rejected: 1, denied: 1, approved: 1 }) }),
    {
      maxLength: 3,
    },
  ),
  /** Whether the call stops at each model call and tool until it is released, and so overlaps with later ones. */
  isSlow: weighted({ "": 3, slow: 1 }),
  /** Whether the next step comes in the same tick. */
  isHurried: weighted({ "": 5, hurried: 1 }),
});

export const schedule = fc.record({
  lens,
  windowLength: fc.integer({ min: 2, max: 9 }),
  hasDatedSystem: fc.boolean(),
  marksCache: fc.boolean(),
  /** Some servers give every call the same id. */
  reusesIds: weighted({ "": 3, reuses: 1 }),
  summaries: fc.array(weighted({ works: 6, slow: 2, fails: 1 }), { maxLength: 4, size: "max" }),
  steps: fc.array(step, { minLength: 3, maxLength: 10, size: "max" }),
});
