/** Plays a schedule against real rigs on a fake clock, and returns the trace for the checkers. */
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { install } from "@sinonjs/fake-timers";
import { ACTOR_CHANNEL, defineRig, memoryStore } from "hustle-runtime";
import { assistant, prose, user } from "../../support/messages.js";
import { Process } from "./process.js";

const SESSION_IDS = ["a", "b"];
const SPARE_TURNS = 8;
const turn = () => new Promise(setImmediate);

export async function simulate(schedule) {
  const clock = install({ now: 0, toFake: ["setTimeout", "clearTimeout", "Date", "performance"] });
  const world = new World(schedule, clock);
  const onActorEvent = (event) => world.observe(event);
  subscribe(ACTOR_CHANNEL, onActorEvent);
  try {
    await world.play();
    return world;
  } finally {
    unsubscribe(ACTOR_CHANNEL, onActorEvent);
    clock.uninstall();
  }
}

class World {
  trace = [];
  disk = memoryStore();
  journals = new Map(SESSION_IDS.map((id) => [id, []]));
  holds = new Map();
  processes = [];
  unsettled = new Set();
  overdue = new Set();
  controllers = [];
  messagesWritten = 0;

  constructor(schedule, clock) {
    Object.assign(this, {
      schedule,
      clock,
      storeCalls: [...schedule.storeCalls],
      modelCalls: [...schedule.modelCalls],
    });
  }

  get process() {
    return this.processes.at(-1);
  }

  note(type, details) {
    this.trace.push({ type, ...details });
  }

  observe({ actor, id: runId, message }) {
    if (actor !== "run") return;
    if (message === "turn") this.note("run got its turn", { runId });
    // A finalizer that has outlasted its deadline may still return, once.
    const isLate = message === "finalized" && this.overdue.delete(runId);
    if (message === "unfinalized") this.overdue.add(runId);
    if (message.endsWith("finalized") && !isLate) this.note("run finalized", { runId });
    if (message !== "start") return;
    for (const hold of this.holds.values()) {
      const lane = hold.session?.tree().lanes.find(({ runs }) => runs.some((run) => run.runId === runId));
      if (lane) this.note("run admitted", { runId, hold, lane: lane.name, laneState: lane.state });
    }
  }

  land(hold, records) {
    this.journals.get(hold.id).push(...records);
    this.note("write landed", { hold, records });
  }

  /** A second, plain reading of the journal, which shares no code with the runtime's fold. */
  historyOnDisk(id) {
    let history = [];
    for (const { type, messages, length } of this.journals.get(id)) {
      if (type === "Messages") history = [...history, ...messages];
      if (type === "Rewind") history = history.slice(0, length);
    }
    return history;
  }

  async play() {
    this.startProcess();
    await this.pass(40);
    for (const step of this.schedule.steps) {
      this.perform(step);
      if (step.waitMs > 0) await this.pass(step.waitMs);
    }
    // Half of the schedules end with work in flight, and half let it finish first.
    if (this.schedule.steps.length % 2 === 0) await this.pass(Infinity);
    for (const process of this.processes) this.stop(process);
    await this.pass(Infinity);

    const rig = defineRig({ loops: [{ name: "assistant", model() {}, contextWindow: 1 }], store: this.disk });
    for (const id of SESSION_IDS) {
      const session = await rig.openSession({ id });
      this.note("restored at the end", {
        id,
        session,
        history: (await rig.readSession(id)).loops[0].history,
      });
    }
  }

  /** Fires one timer at a time, and lets all that follows from it run before the next. */
  async pass(ms) {
    let isOver = false;
    if (ms < Infinity) setTimeout(() => (isOver = true), ms);
    for (;;) {
      await turn();
      await turn();
      // Work that gives way to the event loop sets no timer, so a call has not hung until it has had its turns.
      for (let left = SPARE_TURNS; left > 0 && this.unsettled.size > 0 && !isOver; left--) {
        if (this.clock.countTimers() === 0) await turn();
      }
      if (isOver || this.clock.countTimers() === 0) return;
      this.clock.next();
    }
  }

  /** Returns the call's outcome, which never rejects. */
  expectToSettle(process, name, promise) {
    const call = { process, name };
    this.unsettled.add(call);
    return promise
      .then(
        (value) => ({ value }),
        (error) => (this.note("call failed", { error }), { error }),
      )
      .finally(() => this.unsettled.delete(call));
  }

  startProcess() {
    this.processes.push(new Process(this));
    for (const id of SESSION_IDS) this.open(id);
  }

  open(id) {
    const { process } = this;
    const opening = process.rig.openSession({ id }).then((session) => {
      // One handle at a time, so that its shutdown is the session's.
      const hold = process.holds.get(id);
      void hold.session?.shutdown();
      hold.session = session;
    });
    void this.expectToSettle(process, "open", opening);
  }

  stop(process, options?) {
    for (const hold of process.holds.values()) this.note("shutdown called", { hold, drain: options?.drain });
    void this.expectToSettle(process, "rig shutdown", process.rig.shutdown(options));
  }

  perform({ action, session: index, number }) {
    if (action === "abort") return this.controllers.at(-1 - (number % 3))?.abort();
    if (action === "reopen") return this.open(SESSION_IDS[index]);
    if (action === "restart") this.stop(this.process, { drain: number % 2 === 0 });
    if (action === "crash") this.process.hasCrashed = true;
    if (["restart", "crash", "takeover"].includes(action)) return this.startProcess();

    // Now and then the call goes to the process before, which may have lost the session without knowing it.
    const process = (number === 7 && this.processes.at(-2)) || this.process;
    const hold = process.holds.get(SESSION_IDS[index]);
    if (hold?.session && !process.hasCrashed) this.call(hold, action, number);
  }

  call(hold, action, number) {
    const { session, histories } = hold;
    const loop = session.loop();
    const watch = (promise) => this.expectToSettle(hold.process, action, promise);
    if (action === "shutdown" || action === "drain") {
      this.note("shutdown called", { hold, drain: action === "drain" });
      return void watch(session.shutdown({ drain: action === "drain" }));
    }

    let outcome;
    const request = { hold };
    this.note("call made", { request });
    if (action === "append" || action === "sync") {
      const added = Array.from({ length: number + 1 }, (_, at) =>
        (at === 0 && number < 3 ? user : assistant)(`${this.messagesWritten++} ${prose(500)}`),
      );
      const kept = histories.at(-1).slice(0, action === "sync" && number % 2 ? -number : Infinity);
      const position = histories.push([...kept, ...added]) - 1;
      const written = action === "sync" ? loop.sync(histories[position]) : loop.append(added);
      outcome = watch(written.then(() => void (hold.acknowledged = Math.max(hold.acknowledged, position))));
    } else {
      const controller = new AbortController();
      this.controllers.push(controller);
      const { signal } = controller;
      if (action === "review") {
        outcome = watch(
          session.reviewPermission({ toolName: "t", input: number, toolCallId: `c${number}` }, { signal }),
        );
      } else outcome = watch(action === "context" ? loop.context({ signal }) : session.compact({ signal }));
    }
    void outcome.then(({ value, error }) =>
      this.note("call answered", { request, value, error: error ?? value?.error }),
    );
  }
}
