// The same tree on XState: a supervisor, two lanes, and a promise actor for a run. It keeps no audit trail.
import { createActor, createMachine, fromPromise, sendTo, toPromise } from "xstate";
import { fakeModel } from "../support/workload.js";

export function start(options) {
  const model = fakeModel(options);
  const run = fromPromise(({ signal, input }) =>
    model.doGenerate({ prompt: [], abortSignal: signal }).catch(() => input.answer("ask")),
  );
  const lane = createMachine({
    initial: "idle",
    on: { close: ".closed" },
    states: {
      idle: { on: { admit: "working" } },
      working: {
        invoke: { src: run, input: ({ event }) => event, onDone: "idle" },
        after: { 60_000: "idle" },
      },
      closed: { type: "final" },
    },
  });
  const supervisor = createMachine({
    initial: "open",
    invoke: [
      { id: "blocking", src: lane, onDone: ".stopped" },
      { id: "background", src: lane },
    ],
    states: {
      open: {
        on: {
          admit: { actions: sendTo("blocking", ({ event }) => event) },
          shutdown: {
            target: "draining",
            actions: ["background", "blocking"].map((id) => sendTo(id, { type: "close" })),
          },
        },
      },
      draining: {},
      stopped: { type: "final" },
    },
  });

  const sessions = [];
  return {
    open: () => sessions[sessions.push(createActor(supervisor).start()) - 1],
    review: (session) => new Promise((answer) => session.send({ type: "admit", answer })),
    shutdown: () =>
      Promise.all(sessions.map((session) => (session.send({ type: "shutdown" }), toPromise(session)))),
  };
}
