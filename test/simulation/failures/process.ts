/** One simulated process: a real rig, on a faulty store and a faulty model, writing all that happens to the trace. */
import { compactionHustle, defineRig, permissionReviewHustle, titleHustle } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";

const AUDIT_TIMEOUT_MS = 100;
const timeoutMs = 400;
const sleep = (ms) => (ms === 0 ? Promise.resolve() : new Promise((resolve) => setTimeout(resolve, ms)));
const never = () => new Promise(() => {});

// A small input limit makes most compactions take several runs.
const hustlesFor = (participation) => [
  compactionHustle({ participation, timeoutMs, limits: { inputBytes: 2500 } }),
  permissionReviewHustle({ timeoutMs }),
  titleHustle({ timeoutMs }),
];
const HUSTLES = { blocking: hustlesFor("blocking"), background: hustlesFor("background") };

export class Process {
  /** For each session id, this process's latest hold on it. A hold is one epoch. */
  holds = new Map();
  hasCrashed = false;

  constructor(world) {
    const { limits, compactsInBackground } = world.schedule;
    this.world = world;
    this.compactionLane = compactsInBackground ? "background" : "blocking";
    this.rig = defineRig({
      loops: [
        {
          name: "assistant",
          contextWindow: 3000,
          model: ({ sessionId }) =>
            scriptedModel((call) => this.callModel(this.holds.get(sessionId), call), { record: false }),
          onClose: ({ sessionId }) => world.note("teardown", { hold: this.holds.get(sessionId) }),
        },
      ],
      store: {
        ...world.disk,
        open: (id, options) => this.callStore(() => this.takeHold(id, options)),
        append: (id, epoch, seq, records) => this.append(world.holds.get(epoch), seq, records),
        close: async () => world.note("store closed", { process: this }),
      },
      hustles: HUSTLES[this.compactionLane],
      hustleLimits: {
        ...limits,
        auditTimeoutMs: AUDIT_TIMEOUT_MS,
        finalizationTimeoutMs: 60,
        workerDrainTimeoutMs: 50,
      },
    });
    this.rig.on("fault", (error) => world.note("fault", { error }));
  }

  async takeHold(id, options) {
    const head = await this.world.disk.open(id, options);
    const hold = {
      id,
      epoch: head.epoch,
      process: this,
      length: head.length,
      histories: [this.world.historyOnDisk(id)],
      acknowledged: 0,
    };
    this.holds.set(id, hold);
    this.world.holds.set(head.epoch, hold);
    return head;
  }

  async append(hold, seq, records) {
    const { world } = this;
    const giveUp = setTimeout(() => world.note("store failed", { hold }), AUDIT_TIMEOUT_MS - 1);
    world.note("write began", { hold });
    try {
      await this.callStore(async () => {
        await world.disk.append(hold.id, hold.epoch, seq, records);
        world.land(hold, records);
      });
      world.note("write acknowledged", { hold, records });
    } catch (error) {
      world.note("store failed", { hold });
      throw error;
    } finally {
      clearTimeout(giveUp);
    }
  }

  async callStore(land) {
    const { fate = "works", ms = 0 } = this.world.storeCalls.shift() ?? {};
    if (this.hasCrashed || fate === "hangs") return never();
    await sleep(fate === "landsLate" ? AUDIT_TIMEOUT_MS * 2 : ms);
    if (fate === "fails") throw new Error("injected");
    // What was on its way when the process crashed still lands, but nobody hears of it.
    const result = await land();
    await sleep(ms);
    if (fate === "landsThenFails") throw new Error("injected");
    return this.hasCrashed ? never() : result;
  }

  async callModel(hold, { tools, text, abortSignal }) {
    const { fate = "answers", ms = 0 } = this.world.modelCalls.shift() ?? {};
    const call = {
      hold,
      lane: tools ? "blocking" : text.includes("You name") ? "background" : this.compactionLane,
    };
    const aborted = new Promise((resolve) => abortSignal.addEventListener("abort", resolve));
    this.world.note("model called", { call });
    const end = () => this.world.note("model released", { call });
    void aborted.then(end);
    if (fate === "neverSettles") await never();
    await (fate === "waitsForAbort" ? aborted : sleep(fate === "answersLate" ? timeoutMs * 2 : ms));
    end();
    if (fate === "unavailable") {
      return Object.assign(new Error("injected"), {
        statusCode: 503,
        responseHeaders: { "retry-after-ms": "10" },
      });
    }
    return fate === "junk" ? "" : tools ? assessment() : "Short.";
  }
}
