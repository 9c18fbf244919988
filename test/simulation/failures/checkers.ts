/** Each checker reads a finished world, and throws if its invariant was broken. */
import { deepStrictEqual, ok } from "node:assert";
import { isDeepStrictEqual } from "node:util";
import { HustleError } from "hustle-runtime";

const eventsOf = ({ trace }, type) => trace.filter((event) => event.type === type);
const isTerminal = ({ type }) => type === "HustleCompleted" || type === "HustleFailed";
const isTroubled = (world, hold) =>
  hold.process.hasCrashed || eventsOf(world, "store failed").some((event) => event.hold === hold);

/** Walks the trace, and calls `check` with the model calls that are under way each time one begins. */
function atEachModelCall({ trace }, check) {
  const active = new Set();
  trace.forEach(({ type, call }, at) => {
    if (type === "model released") active.delete(call);
    if (type === "model called") check(call, [...active.add(call)], trace.slice(0, at));
  });
}

export const checkers = {
  "one terminal record for each start"(world) {
    const landed = eventsOf(world, "write landed").flatMap(({ records }) => records);
    for (const { runId, hold } of eventsOf(world, "run admitted")) {
      const count = landed.filter((record) => record.runId === runId && isTerminal(record)).length;
      ok(count === 1 || (count === 0 && isTroubled(world, hold)), `a run has ${count} terminal records`);
    }
  },

  "one finalization for each owned run"(world) {
    const finalized = eventsOf(world, "run finalized");
    for (const { runId, hold } of eventsOf(world, "run admitted")) {
      const count = finalized.filter((event) => event.runId === runId).length;
      ok(count === 1 || (count === 0 && hold.process.hasCrashed), `a run was finalized ${count} times`);
    }
  },

  "lanes and the rig keep their bounds"(world) {
    const { limits } = world.schedule;
    atEachModelCall(world, ({ hold, lane }, active) => {
      ok(
        active.filter((call) => call.hold === hold && call.lane === lane).length <=
          limits[`${lane}Concurrent`],
        "too many at work in a lane",
      );
      ok(
        active.filter((call) => call.hold.process === hold.process).length <= limits.rigConcurrent,
        "too many at work in the rig",
      );
    });
    const owned = new Map();
    for (const event of world.trace) {
      if (event.type === "run finalized") owned.delete(event.runId);
      if (event.type !== "run admitted") continue;
      const { hold, lane } = event;
      const inLane = [...owned.set(event.runId, event).values()].filter(
        (run) => run.hold === hold && run.lane === lane,
      );
      ok(inLane.length <= limits[`${lane}Concurrent`] + limits[`${lane}Queued`], "too many owned by a lane");
    }
  },

  "lanes are first in, first out"(world) {
    const admitted = eventsOf(world, "run admitted");
    const turns = eventsOf(world, "run got its turn").map(({ runId }) =>
      admitted.findIndex((run) => run.runId === runId),
    );
    for (const [at, place] of turns.entries()) {
      const { hold, lane } = admitted[place];
      ok(
        !turns
          .slice(0, at)
          .some(
            (earlier) =>
              earlier > place && admitted[earlier].hold === hold && admitted[earlier].lane === lane,
          ),
        "a run was overtaken",
      );
    }
  },

  "no model call before a durable start"(world) {
    atEachModelCall(world, ({ hold }, active, before) => {
      const records = before
        .filter((event) => event.type === "write acknowledged" && event.hold === hold)
        .flatMap((event) => event.records);
      const open =
        records.filter(({ type }) => type === "HustleStarted").length - records.filter(isTerminal).length;
      ok(active.filter((call) => call.hold === hold).length <= open, "more model calls than durable starts");
    });
  },

  "no result before a durable completion"({ trace }) {
    const completed = new Set();
    for (const { type, records, value } of trace) {
      if (type === "write acknowledged") {
        for (const record of records) if (record.type === "HustleCompleted") completed.add(record.runId);
      }
      const restsOn = value?.decision === "allow" ? [value.runId] : (value?.runIds ?? []);
      ok(
        restsOn.every((runId) => completed.has(runId)),
        "a result rests on a run that is not durable",
      );
    }
  },

  "nothing is admitted after close"({ trace }) {
    const [closing, canceled, lateCalls] = [new Set(), new Set(), new Set()];
    for (const { type, hold, drain, laneState, request, error } of trace) {
      if (type === "shutdown called") closing.add(hold);
      if (type === "shutdown called" && !drain) canceled.add(hold);
      if (type === "run admitted") {
        ok(laneState === "open" && !canceled.has(hold), "a run was admitted after close");
      }
      if (type === "call made" && closing.has(request.hold)) lateCalls.add(request);
      if (type === "call answered") ok(error || !lateCalls.has(request), "a call was taken after shutdown");
    }
  },

  "no teardown before drain"(world) {
    const [owned, writing, tornDown] = [new Map(), new Set(), new Set()];
    for (const { type, hold, runId, process } of world.trace) {
      if (type === "run admitted") owned.set(runId, hold);
      if (type === "run finalized") owned.delete(runId);
      if (type === "write began") {
        ok(!tornDown.has(hold) && writing.add(hold), "a write began after teardown");
      }
      if (type === "write acknowledged" || type === "store failed") writing.delete(hold);
      if (type === "teardown") {
        ok(
          ![...owned.values()].includes(hold) && !writing.has(hold),
          "a loop was torn down with work outstanding",
        );
        ok(!tornDown.has(hold) && tornDown.add(hold), "a loop was torn down twice");
      }
      if (type === "store closed") {
        ok(
          [...process.holds.values()].every((held) => !held.session || tornDown.has(held)),
          "the store closed before a loop",
        );
      }
    }
  },

  "every promise settles, with an error of ours if it fails"(world) {
    deepStrictEqual(
      [...world.unsettled].filter(({ process }) => !process.hasCrashed).map(({ name }) => name),
      [],
    );
    for (const { error } of [...eventsOf(world, "call failed"), ...eventsOf(world, "fault")]) {
      ok(error instanceof HustleError && error.reason !== "internal", error);
    }
  },

  "restored state is acknowledged state"(world) {
    for (const { id, session, history } of eventsOf(world, "restored at the end")) {
      const holds = [...world.holds.values()].filter((hold) => hold.id === id);
      // What each holder left must be what it had acknowledged, or that and some of its later writes.
      const left = [...holds.slice(1).map(({ histories }) => histories[0]), history];
      holds.forEach(({ histories, acknowledged }, at) => {
        ok(
          histories.slice(acknowledged).some((candidate) => isDeepStrictEqual(candidate, left[at])),
          "a restore lost or made up messages",
        );
      });
      const last = holds.at(-1);
      if (!last?.session || isTroubled(world, last)) continue;
      const stateOf = (of) => [of.loop().messages, of.title, of.usage, of.interrupted];
      deepStrictEqual(stateOf(session), stateOf(last.session));
    }
  },
};
