/**
 * One permission review: the rules, then the model, then the record. There is a single way to "allow", at the end of
 * `settle`; all else is "ask".
 */
import { AsyncResource } from "node:async_hooks";
import { v4 as randomId } from "uuid";
import { aborted, EvidenceError } from "../../errors.js";
import { within } from "../../support/async.js";
import { requireSpec, type FacilityLoop, type FacilitySession } from "../facility.js";
import { unavailable, type Action, type Verdict } from "./assessment.js";
import { Breaker } from "./breaker.js";
import { snapshotAction, type Case, type Ruling } from "./case.js";
import { REVIEW } from "./definition.js";
import { judge } from "./judge.js";
import { describedAs, type ReviewOptions } from "./options.js";
import { recordsOf } from "./record.js";
import type { Findings } from "./rules/findings.js";
import { inspect, type Workers } from "./rules/inspect.js";
import { objectionTo, ruleOn } from "./rulings.js";

export { recordAnswer, type PersonsAnswer } from "./record.js";

export interface ReviewEvents {
  reviewed: Verdict & { loopId: string; toolName: string; toolCallId?: string };
}

/** One for each rig, because its breakers are shared by the sessions that share a model. */
export class Reviewer {
  readonly #options: ReviewOptions;
  readonly #pool: Workers;
  readonly #breakers = new WeakMap<object, Breaker>();

  constructor(options: ReviewOptions, pool: Workers) {
    this.#options = options;
    this.#pool = pool;
  }

  /** Fails only if `given` is not an action, or the rig has no reviewer. */
  async review(
    session: FacilitySession<ReviewEvents>,
    loop: FacilityLoop,
    given: Action,
    signal?: AbortSignal,
  ): Promise<Verdict> {
    const { allowIf } = this.#options;
    const review: Case = {
      ...snapshotAction(given),
      id: randomId(),
      session,
      loop,
      spec: requireSpec(session, REVIEW, "permissionReviewHustle"),
      // A finalizer runs in the async context of whoever ended the run.
      options: allowIf ? { ...this.#options, allowIf: AsyncResource.bind(allowIf) } : this.#options,
      pool: this.#pool,
      workspace: session.workspace(),
      signal,
      findings: {},
    };
    const ruling = await this.#decide(review).catch((error: unknown) => ({ verdict: unavailable(error) }));
    // An "ask" that is not durable could be overruled by a second review, so the caller must hear of that too.
    const verdict = await settle(review, ruling).catch((error: unknown) =>
      ruling.verdict.error?.cause === error ? ruling.verdict : { ...ruling.verdict, ...unavailable(error) },
    );
    const { toolName, toolCallId } = review.action;
    session.emit("reviewed", { ...verdict, loopId: loop.id, toolName, toolCallId });
    return verdict;
  }

  async #decide(review: Case): Promise<Ruling> {
    const { loop, spec, signal } = review;
    await Promise.all([loop.settled(), loop.root.settled()]);
    review.findings = await findingsOn(review);
    if (signal?.aborted) throw aborted(signal);
    const model = spec.inference === "current-loop" ? loop.modelIdentity : spec.inference.model;
    return ruleOn(review) ?? judge(review, this.#breakerOf(model));
  }

  #breakerOf(model: object): Breaker {
    let breaker = this.#breakers.get(model);
    if (!breaker) this.#breakers.set(model, (breaker = new Breaker(this.#options.breaker)));
    return breaker;
  }
}

async function findingsOn(review: Case): Promise<Findings> {
  const { session, loop, spec, options, pool, action, workspace, signal } = review;
  const shape = describedAs(options, action.toolName);
  if (typeof shape !== "object") return {};
  const scope = { pool, sessionId: session.state.sessionId, loopId: loop.id, workspace, signal };
  const late = () => new EvidenceError("deadline", "The rules did not finish within the review's timeoutMs");
  const findings = await within(spec.timeoutMs, inspect(action, shape, scope), late);
  // The floor holds whatever a model says, so no model may stand in for it.
  if (findings.unchecked === "failed" && !signal?.aborted) throw findings.error;
  return findings;
}

/**
 * Makes the verdict durable. That the store accepts the write shows that no other process has taken the session over,
 * so an "allow" has then been held against all that the user has said anywhere.
 */
async function settle(review: Case, { verdict, holds }: Ruling): Promise<Verdict> {
  const { session, loop } = review;
  const record = (final: Verdict) => session.write(recordsOf(review, final)).then(() => final);
  if (verdict.decision === "ask") return record(verdict);
  for (let isDurable = false; ; isDurable = true) {
    while (loop.isChangingWords || loop.root.isChangingWords) {
      await Promise.all([loop.settled(), loop.root.settled()]);
    }
    const objection = objectionTo(review);
    if (objection) return record(objection);
    if (!holds?.()) return record({ ...verdict, decision: "ask", reason: "stale" });
    if (isDurable) return verdict;
    await record(verdict);
  }
}
