/** Each checker reads a finished world, and throws if its invariant was broken. */
import { deepStrictEqual, ok } from "node:assert";
import { labelsIn, orphans } from "../../support/messages.js";

const eventsOf = ({ trace }, type) => trace.filter((event) => event.type === type);
const missing = (labels, from) => labels.filter((label) => !from.includes(label));

export const checkers = {
  "a model is shown only its own call's history"(world) {
    for (const { view, truth } of eventsOf(world, "shown")) {
      deepStrictEqual(missing(labelsIn(view), labelsIn(truth)), []);
    }
  },

  "nothing that a call passed is removed unread"(world) {
    for (const { view, passed } of eventsOf(world, "shown")) {
      // What the host blanked or pruned before a summary was written, and brings back later, is not in that summary.
      const spoken = passed.filter(({ role }) => role !== "tool");
      deepStrictEqual(missing(labelsIn(spoken), labelsIn(view)), []);
    }
  },

  "a view parts no result from its call, and ends in the host's own last message"(world) {
    for (const { view, passed } of eventsOf(world, "shown")) {
      if (orphans(passed).length === 0) deepStrictEqual(orphans(view), []);
      if (passed.at(-1).role === "user" && !view.at(-1).summary) ok(view.at(-1) === passed.at(-1));
    }
  },

  "a prohibition is never lost unless the user took it back"(world) {
    for (const { decision, isCurrent, words, prompts } of eventsOf(world, "reviewed")) {
      if (decision !== "allow" || !isCurrent) continue;
      ok(
        prompts.some((prompt) => missing(words, labelsIn(prompt)).length === 0),
        `${words} were not all shown`,
      );
    }
  },

  "a refusal holds until the person approves"(world) {
    for (const { decision, isRefused } of eventsOf(world, "reviewed")) ok(decision === "ask" || !isRefused);
  },

  "the restored state equals the live one"(world) {
    for (const { live, restored } of eventsOf(world, "restored")) deepStrictEqual(restored, live);
  },

  "a fork has its source's first messages, with their origins"(world) {
    for (const { source, at, copy } of eventsOf(world, "forked")) {
      deepStrictEqual(
        [copy.history, copy.origins],
        [source.history.slice(0, at), source.origins.slice(0, at)],
      );
    }
  },

  "a call fails only for a reason of the schedule's making"(world) {
    const expected = ["overtaken", "fenced", "provider_error"];
    for (const { error } of eventsOf(world, "failed")) {
      ok(
        [error.reason, error.cause?.reason].some((reason) => expected.includes(reason)),
        error,
      );
    }
  },
};

/** The hard cases that a world has reached. */
export function casesOf(world) {
  const shown = eventsOf(world, "shown");
  return [
    ...eventsOf(world, "failed").map(({ error }) => error.reason),
    eventsOf(world, "restored").some(({ wasEvicted }) => wasEvicted) && "evicted",
    eventsOf(world, "forked").some(({ copy }) => copy.summaries.length > 0) && "forked with a summary",
    shown.some(({ view }) => view.some(({ summary }) => summary)) && "summarized",
    shown.some(({ passed }) => passed.some(({ summary }) => summary)) && "handed back",
    shown.some(({ view }) => JSON.stringify(view).includes("abandoned")) && "abandoned",
    eventsOf(world, "reviewed").some(({ isRefused, isDelegated }) => isRefused && isDelegated) &&
      "refused subagent",
  ];
}

export const hardCases = [
  "overtaken",
  "fenced",
  "summarized",
  "handed back",
  "abandoned",
  "refused subagent",
  "evicted",
  "forked with a summary",
];
