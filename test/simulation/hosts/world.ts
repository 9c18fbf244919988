/** Plays a host and its user against real rigs, and returns what models and reviewers were shown. */
import {
  compactionHustle,
  createHarness,
  defineRig,
  memoryStore,
  permissionReviewHustle,
} from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { plainFormat } from "../../support/formats.js";
import { assistant, call, labelsIn, prose, result, system, tool, user } from "../../support/messages.js";
import { Collector } from "./collector.js";
import { lenses } from "./lenses.js";

const turn = () => new Promise(setImmediate);
const FILLER = prose(700);
const MARK = { anthropic: { cacheControl: { type: "ephemeral" } } };

const stateOf = (session) => [session.loop().messages, session.loop().tokens, session.usage];

let playing;
const model = scriptedModel(({ text, responseFormat }) => playing.answer(text, responseFormat), {
  record: false,
});
const inference = { model, contextWindow: 100_000 };
const hustles = [compactionHustle({ inference }), permissionReviewHustle({ inference, evidence: false })];

export async function simulate(schedule) {
  playing = new World(schedule);
  const real = { WeakRef, FinalizationRegistry };
  Object.assign(globalThis, playing.collector.globals);
  try {
    await playing.play();
    return playing;
  } finally {
    Object.assign(globalThis, real);
  }
}

class World {
  trace = [];
  store = memoryStore();
  rigs = [];
  collector = new Collector();
  busy = 0;
  /** The conversation as its user would tell it. The call that began last carries it on. */
  truth = [];
  lastView = { messages: [], of: [] };
  /** The labels of the user's messages that the library has been given, and the deeds that stand refused. */
  heard = new Set();
  refused = new Set();
  gates = [];
  work: Promise<unknown>[] = [];
  reviewPrompts = new Map();
  labels = 0;

  constructor(schedule) {
    Object.assign(this, { ...schedule, summaries: [...schedule.summaries] });
  }

  async play() {
    await this.open("s");
    for (const step of this.steps) {
      await this.perform(step);
      if (!step.isHurried) await turn();
    }
    for (await turn(); this.gates.length > 0; await turn()) this.gates.shift()();
    await Promise.all(this.work);
    await this.restore();
    await Promise.all(this.rigs.map((rig) => rig.shutdown()));
  }

  async perform(step) {
    const { action, place } = step;
    const pick = (items) => items[Math.floor((items.length * place) / 100)];
    const prompt = pick(this.truth.filter(({ role }) => role === "user"));
    const before = this.truth.slice(0, this.truth.indexOf(prompt));
    if (action === "edit" && prompt) this.begin(step, [...before, user(this.text(40))]);
    else if (action === "regenerate" && prompt) this.begin(step, [...before, prompt]);
    else if (action === "release") this.gates.splice(this.gates.indexOf(pick(this.gates)), 1)[0]?.();
    else if (action === "subagent") this.start(this.delegate(step));
    else if (action === "compact") this.start(this.session.compact({ targetTokens: 300 + place * 4 }));
    else if (action === "restore") await this.restore();
    else if (action === "evict") await this.evict(place % 2 === 0);
    else if (action === "fork") await this.fork(prompt, before);
    else if (action === "changeLens") this.lens = step.lens;
    else this.begin(step, [...this.truth, user(this.text(40))]);
  }

  begin(step, truth) {
    this.truth = this.latest = truth;
    this.start(
      this.converse(step, truth, createHarness(this.session, { format: plainFormat, loop: "agent" })),
    );
  }

  start(work) {
    this.busy++;
    this.work.push(
      work.catch((error) => this.trace.push({ type: "failed", error })).finally(() => this.busy--),
    );
  }

  async converse({ tools, isSlow }, truth, harness) {
    const { session } = this;
    const { id: sessionId } = session;
    for (const planned of [...tools, undefined]) {
      const id = this.reusesIds ? "call_0" : `c${this.labels}`;
      const deed = planned && { command: `deed ${planned.deed}` };
      const message = planned ? assistant(this.text(20), call(id, deed)) : assistant(this.text(700));
      await this.send(harness, truth, message, isSlow, sessionId);
      truth.push(message);
      if (!planned) return;

      const action = { toolName: "bash", input: deed };
      await this.review(action, truth, session, () => harness.review(action));
      if (planned.fate === "rejected" || planned.fate === "approved") {
        const approved = planned.fate === "approved";
        this.refused.delete(deed.command);
        await harness.recordAnswer(action, { approved });
        if (!approved) this.refuse(deed, sessionId);
      }
      if (isSlow) await this.gate();
      truth.push(tool(result(id, planned.fate === "denied" ? { type: "execution-denied" } : this.text(700))));
    }
  }

  async send(harness, truth, message, isSlow, sessionId) {
    const told = [...truth];
    const seen = lenses[this.lens](told, this);
    const marked = seen.map((one, at) =>
      this.marksCache && at === seen.length - 1 ? { ...one, providerOptions: MARK } : one,
    );
    const passed = this.hasDatedSystem ? [system(`It is 9:${10 + (this.labels % 50)}.`), ...marked] : marked;
    await harness.send(passed, async (view) => {
      this.trace.push({ type: "shown", view, passed, truth: told });
      for (const label of labelsIn(seen.filter((one) => one.role === "user" && !one.summary))) {
        this.heard.add(label);
      }
      const [asked, answer] = seen.slice(-2).map(({ content }) => content.at(-1));
      if (answer?.output?.type === "execution-denied" && asked.input) this.refuse(asked.input, sessionId);
      if (truth === this.latest) {
        this.lastView = { messages: view.filter(({ role }) => role !== "system"), of: told };
      }
      if (isSlow) await this.gate();
      return { message, inputTokens: Math.round(JSON.stringify(view).length / 4) };
    });
  }

  /** What is refused in a session that has been forked is nothing to the fork. */
  refuse({ command }, sessionId) {
    if (sessionId === this.session.id) this.refused.add(command);
  }

  async delegate({ tools }) {
    const { session, truth } = this;
    const loop = session.spawnLoop("helper");
    const assignment = user(this.text(40));
    await loop.sync([assignment]);
    const action = { toolName: "bash", input: { command: `deed ${tools[0]?.deed ?? 0}` } };
    await this.review(action, truth, session, () => session.reviewPermission(action, { loop }), true);
    await loop.close();
  }

  /** What must hold is what held both before the review and after it. */
  async review(action, truth, session, ask, isDelegated = false) {
    const { command } = action.input;
    const wasRefused = this.refused.has(command);
    const words = labelsIn(truth.filter(({ role }) => role === "user")).filter((label) =>
      this.heard.has(label),
    );
    const asked = this.reviewPrompts.size;
    const { decision } = await ask();
    const isCurrent = truth === this.latest && session === this.session;
    const prompts = [...this.reviewPrompts.values()].slice(asked);
    const isRefused = wasRefused && this.refused.has(command) && session.id === this.session.id;
    this.trace.push({ type: "reviewed", decision, isRefused, isCurrent, isDelegated, words, prompts });
  }

  /** The summary repeats every label that it is shown, so a label that a view lacks was never read. */
  async answer(text, isReview) {
    if (isReview) return (this.reviewPrompts.set(this.reviewPrompts.size, text), assessment());
    const fate = this.summaries.shift();
    if (fate === "slow") await this.gate();
    return fate === "fails" ? new Error("injected") : `Labels: ${[...new Set(labelsIn(text))].join("")}`;
  }

  async open(id) {
    const loops = [{ name: "agent", model, contextWindow: 900 }];
    this.rigs.push(defineRig({ loops, store: this.store, hustles }));
    this.use(await this.rigs.at(-1).openSession({ id }));
  }

  /** Another process takes over. Calls that were under way in this one go on, and must do no harm. */
  async restore() {
    await turn();
    const live = stateOf(this.session);
    await this.open(this.session.id);
    this.truth = this.latest = [...this.truth];
    this.trace.push({ type: "restored", live, restored: stateOf(this.session) });
  }

  async evict(finalizes) {
    await turn();
    if (this.busy > 0) return;
    const live = stateOf(this.session);
    this.collector.collectLast(finalizes);
    this.use(await this.rigs.at(-1).openSession({ id: this.session.id }));
    this.trace.push({ type: "restored", live, restored: stateOf(this.session), wasEvicted: true });
  }

  /** The user goes on in a fork, from just before one of their messages. */
  async fork(prompt, before) {
    await turn();
    const rig = this.rigs.at(-1);
    const source = (await rig.readSession(this.session.id)).loops[0];
    const at = source.history.findIndex(({ content }) => content === prompt?.content);
    if (at < 0) return;
    this.use(await rig.forkSession(this.session.id, { at }));
    this.truth = this.latest = before;
    this.trace.push({ type: "forked", source, at, copy: (await rig.readSession(this.session.id)).loops[0] });
  }

  use(session) {
    this.session = session;
    session.on("fault", (error) => this.trace.push({ type: "failed", error }));
  }

  gate() {
    return new Promise((open) => this.gates.push(open));
  }

  text(length) {
    return `<${this.labels++}> ${FILLER.slice(0, length)}`;
  }
}
