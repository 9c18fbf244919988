/** The model's part of a review. */
import { fixedModelOf, type Invocation, type Outcome } from "../../actors/invocation.js";
import { DefinitionError, EvidenceError } from "../../errors.js";
import { isModel, type Model } from "../../inference/model.js";
import { within } from "../../support/async.js";
import { deepFreeze } from "../../support/data.js";
import { permissionAssessment, unavailable, type Assessment, type Verdict } from "./assessment.js";
import type { Breaker, Circuit } from "./breaker.js";
import { brief } from "./brief.js";
import { isSettling, type Case, type Ruling } from "./case.js";
import { limitExceeded } from "./policy.js";
import { recordsOf } from "./record.js";
import { objectionTo } from "./rulings.js";
import { isOnDiskStill, ownCode, type OwnCode } from "./scripts.js";

export async function judge(review: Case, breaker: Breaker): Promise<Ruling> {
  const { session, loop, spec, options, action, signal } = review;
  const [rules, code] = await Promise.all([operatorRules(review), ownCode(review)]);
  const { text, cache, blindness, evidenceBytes } = brief(review, rules, code);
  const { restrictionsVersion } = loop.root.conversation;
  const holds = () => loop.root.conversation.restrictionsVersion === restrictionsVersion && code.isCurrent();
  const gate = new Gate(review, breaker);
  if (gate.isClosed) return { verdict: { decision: "ask", reason: "breaker" } };

  const verdictOn = (runId: string, assessment: Assessment): Verdict => {
    const limit = limitExceeded(options, assessment, action, blindness);
    return limit
      ? { decision: "ask", reason: "policy", limit, runId, assessment }
      : { decision: "allow", reason: "approved", runId, assessment };
  };
  const verdict = await session.invoke<Assessment, Verdict>({
    spec,
    loop: gate.loop,
    signal,
    input: text,
    cache,
    evidenceBytes,
    validate(output) {
      // A schema of the user's own may be looser than ours, and the policy needs ours.
      if (spec.output?.schema !== permissionAssessment) permissionAssessment.parse(output);
      return deepFreeze(output as Assessment);
    },
    // Where nothing is left to look at again, the verdict needs no commit of its own.
    recordsBeside({ runId, output, restsOnEvidence }) {
      const isFinal = !options.allowIf && !restsOnEvidence && code.scripts.length === 0;
      if (!isFinal || isSettling(review) || !holds() || objectionTo(review)) return [];
      review.recorded = verdictOn(runId, output);
      return recordsOf(review, review.recorded);
    },
    finalize(outcome) {
      const { runId } = outcome;
      if (gate.isClosed) return { decision: "ask", reason: "breaker", runId };
      gate.record(outcome);
      if (!outcome.ok) return { ...unavailable(outcome.error), runId };
      if (review.recorded) return review.recorded;
      const verdict = verdictOn(runId, outcome.output);
      return verdict.decision === "allow" ? recheck(review, code, outcome, verdict) : verdict;
    },
  });
  return { verdict, holds };
}

/** Asks the breaker as soon as the model is known. For a model function, that is inside the run. */
class Gate {
  isClosed = false;
  readonly loop: Invocation["loop"];
  readonly #review: Case;
  readonly #breaker: Breaker;
  #circuit: Circuit | undefined;

  constructor(review: Case, breaker: Breaker) {
    const { spec, loop } = review;
    this.#review = review;
    this.#breaker = breaker;
    const model = fixedModelOf(spec, loop);
    this.loop = model ? loop : { id: loop.id, resolveModel: () => this.#resolveModel() };
    if (model) this.#admit(model, false);
  }

  record(outcome: Outcome<unknown>): void {
    if (this.#circuit) this.#breaker.record(this.#circuit, outcome, this.#review.spec.timeoutMs);
  }

  async #resolveModel(): Promise<unknown> {
    const model = await this.#review.loop.resolveModel();
    if (isModel(model)) this.#admit(model, true);
    if (this.isClosed) throw new Error("The model has been failing, and was not called");
    return model;
  }

  #admit(model: Model, isFromFunction: boolean): void {
    const { state, owner } = this.#review.session;
    this.#circuit = this.#breaker.admit(model, { sessionId: state.sessionId, owner, isFromFunction });
    this.isClosed = !this.#circuit;
  }
}

async function operatorRules({ session, spec, options: { rules } }: Case): Promise<string | undefined> {
  if (typeof rules !== "function") return rules;
  const asked = Promise.resolve(rules({ sessionId: session.state.sessionId, owner: session.owner }));
  const late = () => new DefinitionError("review.rules", "gave no answer within the review's timeoutMs");
  const text: unknown = await within(spec.timeoutMs, asked, late);
  if (text === undefined || typeof text === "string") return text;
  throw new DefinitionError("review.rules", "must return a string, or undefined for no rules");
}

/** The assessment is durable and within policy. It stands if all that the reviewer saw of the workspace still does. */
async function recheck(
  review: Case,
  code: OwnCode,
  { runId, isEvidenceUnchanged }: Outcome<Assessment> & { ok: true },
  allowed: Verdict,
): Promise<Verdict> {
  const stale: Verdict = { ...allowed, decision: "ask", reason: "stale" };
  try {
    const checks = await Promise.all([isEvidenceUnchanged(), isOnDiskStill(review, code)]);
    return checks.every(Boolean) ? allowed : stale;
  } catch (error) {
    // A path that passed these checks a moment ago has been swapped.
    const isSwapped = error instanceof EvidenceError && error.reason.endsWith("_refused");
    return isSwapped ? stale : { ...unavailable(error), runId };
  }
}
