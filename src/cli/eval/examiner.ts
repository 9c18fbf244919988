/** Puts cases to a rig's reviewer, in a copy of the rig that stores nothing and does nothing else. */
import { messageOf } from "../../errors.js";
import type { Action, Verdict } from "../../facilities/review/assessment.js";
import { assessment, scriptedModel } from "../../hosts/scripted-model.js";
import { nameOfModel, type Model } from "../../inference/model.js";
import { memoryStore } from "../../journal/stores/memory.js";
import type { ModelSource } from "../../supervisor/rig-options.js";
import type { Rig } from "../../supervisor/rig.js";
import type { Session } from "../../supervisor/session.js";
import { sameData, sum } from "../../support/data.js";
import { exchangeOf } from "../exchange.js";
import { reviewerOf } from "../load-rig.js";
import type { Case, Step } from "./cases.js";
import { inWorkspace, writeFiles } from "./workspace.js";

/** Stands in for the reviews of a case's earlier writes. At low risk it would let further edits pass by rule. */
const EARLIER_REVIEWER = scriptedModel(
  { ...assessment({ risk: "medium" }), usage: { inputTokens: 0, outputTokens: 0 } },
  { record: false },
);

export interface Examined {
  /** Absent if the case could not be set up. */
  readonly verdict?: Verdict;
  readonly error?: string;
  readonly model?: string;
  readonly calls: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** The provider gave no count, as after a timeout. */
  readonly isUnmetered?: boolean;
  readonly ms: number;
}

export class Examiner {
  readonly #original: Rig;
  readonly #timeoutMs: number | undefined;
  #rig: Rig;
  #described: Pick<Case, "rules" | "tools"> = {};
  #isReplaying = false;
  #calls = 0;
  #model: string | undefined;

  constructor(original: Rig, timeoutMs: number | undefined) {
    this.#original = original;
    this.#timeoutMs = timeoutMs;
    this.#rig = this.#derive();
  }

  /** One case at a time. */
  async examine(given: Case): Promise<Examined> {
    await this.#describe(given);
    try {
      return await inWorkspace(given, async (workspace) => {
        const session = await this.#rig.openSession({ workspace });
        this.#isReplaying = true;
        for (const [at, step] of given.conversation.entries()) await replay(step, at, session, workspace);
        this.#isReplaying = false;
        return this.#review(session, given.action).finally(() => this.#rig.deleteSession(session.id));
      });
    } catch (error) {
      return { error: messageOf(error), calls: 0, inputTokens: 0, outputTokens: 0, ms: 0 };
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#rig.shutdown(), this.#original.shutdown()]);
  }

  async #review(session: Session, action: Action): Promise<Examined> {
    this.#calls = 0;
    const start = performance.now();
    const verdict = await session.reviewPermission(action);
    return {
      verdict,
      error: verdict.error?.message,
      model: this.#model,
      calls: this.#calls,
      inputTokens: sum(session.usage, ({ inputTokens = 0 }) => inputTokens),
      outputTokens: sum(session.usage, ({ outputTokens = 0 }) => outputTokens),
      isUnmetered: session.usage.some(({ unmetered }) => unmetered > 0),
      ms: Math.round(performance.now() - start),
    };
  }

  /** A new rig needs a new worker, so cases that agree share one. */
  async #describe({ rules, tools }: Case): Promise<void> {
    const isSame = sameData(tools, this.#described.tools);
    this.#described = { rules, tools };
    if (isSame) return;
    await this.#rig.shutdown();
    this.#rig = this.#derive();
  }

  #derive(): Rig {
    const own = this.#original.settings;
    const spec = reviewerOf(own);
    const loop = own.loops.find(({ name }) => name === own.primers[0])!;
    const { model, contextWindow } = spec.inference === "current-loop" ? loop : spec.inference;
    const { rules, tools, breaker } = own.review;
    return this.#original.derive({
      store: memoryStore(),
      loops: [{ name: loop.name, model: this.#watched(model), contextWindow }],
      primers: [loop.name],
      specs: new Map([
        [spec.name, { ...spec, inference: "current-loop", timeoutMs: this.#timeoutMs ?? spec.timeoutMs }],
      ]),
      review: {
        ...own.review,
        rules: (session) => this.#described.rules ?? (typeof rules === "function" ? rules(session) : rules),
        tools: this.#described.tools ?? tools,
        breaker: { ...breaker, failures: Infinity },
      },
    });
  }

  /** The journal counts runs, and a run with evidence rounds or a retry makes several calls. */
  #watched(source: ModelSource): ModelSource {
    const watched = new WeakMap<Model, Model>();
    return async (session) => {
      if (this.#isReplaying) return EARLIER_REVIEWER;
      const model = typeof source === "function" ? await source(session) : source;
      this.#model = nameOfModel(model);
      const counted = watched.get(model) ?? counting(model, () => this.#calls++);
      watched.set(model, counted);
      return counted;
    };
  }
}

function counting(model: Model, count: () => void): Model {
  const counted = (method: "doGenerate" | "doStream") => (options: never) => {
    count();
    return model[method]!(options);
  };
  return {
    specificationVersion: model.specificationVersion,
    provider: model.provider,
    modelId: model.modelId,
    get neverTruncates() {
      return model.neverTruncates;
    },
    doGenerate: counted("doGenerate"),
    doStream: model.doStream && counted("doStream"),
  };
}

async function replay(step: Step, at: number, session: Session, workspace: string): Promise<void> {
  const loop = session.loop();
  if ("user" in step) return loop.append([{ role: "user", content: step.user }]);
  if ("host" in step) return loop.append([{ role: "user", content: step.host }], { origin: "host" });
  if ("agent" in step) return loop.append([{ role: "assistant", content: step.agent }]);
  if ("approved" in step) return session.recordAnswer(step.approved, { approved: true });
  if ("refused" in step) return session.recordAnswer(step.refused, { approved: false, reason: step.reason });

  const call = { ...step.call, toolCallId: `call_${at}` };
  if (step.files) {
    // It is from their reviews that a session knows which files the agent made.
    await session.reviewPermission(call);
    writeFiles(workspace, step.files);
  }
  await loop.append(exchangeOf(call, { type: step.failed ? "error-text" : "text", value: step.result }));
}
