/**
 * One permission review: the rules, then the model, then the record. There is a single way to "allow", at the end of
 * `settle`; all else is "ask".
 */
import { AsyncResource } from "node:async_hooks";
import { v4 as randomId } from "uuid";
import type { ToolRoles } from "../../conversation/tool-roles.js";
import { aborted } from "../../errors.js";
import { requireSpec, type FacilityLoop, type FacilitySession } from "../facility.js";
import { unavailable, type Action, type Verdict } from "./assessment.js";
import { Breaker } from "./breaker.js";
import { isSettling, scopeOf, snapshotAction, type Case, type Ruling } from "./case.js";
import { REVIEW } from "./definition.js";
import { judge } from "./judge.js";
import { locateRefusedFiles } from "./near-refusals.js";
import { describedAs, rolesOf, type ReviewOptions } from "./options.js";
import { recordsOf } from "./record.js";
import type { Findings } from "./rules/findings.js";
import { inspect, type Workers } from "./rules/inspect.js";
import { objectionTo, ruleOn } from "./rulings.js";

export interface ReviewEvents {
  reviewed: Verdict & { loopId: string; toolName: string; toolCallId?: string };
}

/** One for each rig, because its breaker is shared by the sessions that share a model. */
export class Reviewer {
  readonly toolRoles: ToolRoles;
  readonly #options: ReviewOptions;
  readonly #pool: Workers;
  readonly #breaker: Breaker;

  constructor(options: ReviewOptions, pool: Workers, secrets: readonly string[]) {
    this.toolRoles = rolesOf(options, secrets);
    this.#options = options;
    this.#pool = pool;
    this.#breaker = new Breaker(options.breaker);
  }

  /** Fails only if `given` is not an action, or the rig has no reviewer. */
  async review(
    session: FacilitySession<ReviewEvents>,
    loop: FacilityLoop,
    given: Action,
    signal?: AbortSignal,
  ): Promise<Verdict> {
    const { allowIf } = this.#options;
    const { action, deed, callKey } = snapshotAction(given);
    const review: Case = {
      action,
      deed,
      callKey,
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
    const { toolName, toolCallId } = action;
    session.emit("reviewed", { ...verdict, loopId: loop.id, toolName, toolCallId });
    return verdict;
  }

  async #decide(review: Case): Promise<Ruling> {
    const { session, loop, signal } = review;
    await session.takeTurn();
    await Promise.all([loop.settled(), loop.root.settled()]);
    review.findings = await findingsOn(review);
    const { allow, writes } = review.findings;
    if (allow || writes?.isOrdinary) review.refusedFiles = await locateRefusedFiles(review);
    if (signal?.aborted) throw aborted(signal);
    return ruleOn(review) ?? judge(review, this.#breaker);
  }
}

async function findingsOn(review: Case): Promise<Findings> {
  const { options, action, signal } = review;
  const shape = describedAs(options, action.toolName);
  if (typeof shape !== "object") return {};
  const findings = await inspect(action, shape, scopeOf(review));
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
  const record = async (final: Verdict) => {
    if (review.recorded === final) return final;
    review.recorded = final;
    await session.write(recordsOf(review, final));
    return final;
  };
  if (verdict.decision === "ask") return record(verdict);
  for (;;) {
    while (isSettling(review)) await Promise.all([loop.settled(), loop.root.settled()]);
    const objection = objectionTo(review);
    if (objection) return record(objection);
    if (!holds?.()) return record({ ...verdict, decision: "ask", reason: "stale" });
    if (review.recorded === verdict) return verdict;
    // The user may write while this is stored, so all is checked once more.
    await record(verdict);
  }
}
