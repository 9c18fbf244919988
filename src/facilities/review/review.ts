/** One permission review. There is a single way to "allow", at the end of `confirm`; all else is "ask". */
import type { Outcome } from "../../actors/invocation.js";
import { answerTo, deedOf } from "../../conversation/consent.js";
import { AdmissionError, asHustleError, EvidenceError } from "../../errors.js";
import { deepFreeze, digestOf, isObject } from "../../support/data.js";
import { snapshotData } from "../../transcript/snapshot.js";
import { requireSpec, type FacilityLoop, type FacilitySession } from "../facility.js";
import { permissionAssessment, type Action, type Assessment, type Verdict } from "./assessment.js";
import { Breaker, type BreakerOptions } from "./breaker.js";
import { brief } from "./brief.js";
import { REVIEW } from "./definition.js";
import { permits, type Policy } from "./policy.js";

export interface ReviewOptions extends Policy {
  breaker: BreakerOptions;
}

export interface ReviewEvents {
  reviewed: Verdict & { loopId: string; toolName: string; toolCallId?: string };
}

export interface PersonsAnswer {
  readonly approved: boolean;
  /** In their words. The reviewer is shown it. */
  readonly reason?: string;
}

interface Review {
  readonly session: FacilitySession<ReviewEvents>;
  readonly loop: FacilityLoop;
  readonly action: Action;
  readonly signal: AbortSignal | undefined;
}

/** One for each rig, because its breakers are shared by the sessions that share a model. */
export class Reviewer {
  readonly #options: ReviewOptions;
  readonly #breakers = new WeakMap<object, Breaker>();

  constructor(options: ReviewOptions) {
    this.#options = options;
  }

  /** Fails only if `given` is not an action. */
  async review(
    session: Review["session"],
    loop: FacilityLoop,
    given: Action,
    signal?: AbortSignal,
  ): Promise<Verdict> {
    const review = { session, loop, action: snapshotAction(given), signal };
    const decided = await this.#decide(review).catch(unavailable);
    // An "ask" that is not durable could be overruled by a second review, so the caller must hear of that.
    const verdict = await remember(review, decided).then(
      () => decided,
      (error: unknown) => (decided.error?.cause === error ? decided : { ...decided, ...unavailable(error) }),
    );
    const { toolName, toolCallId } = review.action;
    session.emit("reviewed", { ...verdict, loopId: loop.id, toolName, toolCallId });
    return verdict;
  }

  async #decide(review: Review): Promise<Verdict> {
    const { session, loop, action, signal } = review;
    const spec = requireSpec(session, REVIEW, "permissionReviewHustle");
    await Promise.all([loop.settled(), loop.root.settled()]);

    const earlier = standingAsk(review);
    if (earlier) return earlier;
    const input = brief(spec, loop, session.workspace(), action);
    if (!input) {
      throw new AdmissionError(
        "input_too_large",
        "The action does not fit the reviewer's window or limits.inputBytes",
      );
    }
    const breaker = this.#breakerOf(
      spec.inference === "current-loop" ? loop.modelIdentity : spec.inference.model,
    );
    if (!breaker.admit()) return { decision: "ask", reason: "breaker" };

    const wordsVersion = loop.root.conversation.authority.version;
    return session.invoke<Assessment, Verdict>({
      spec,
      loop,
      signal,
      input: input.text,
      evidenceBytes: input.evidenceBytes,
      validate(output) {
        // A schema of the user's own may be looser than ours, and the policy needs ours.
        if (spec.output?.schema !== permissionAssessment) permissionAssessment.parse(output);
        return deepFreeze(output as Assessment);
      },
      finalize: (outcome) => {
        breaker.record(outcome.ok ? undefined : outcome.error);
        const { runId } = outcome;
        if (!outcome.ok) return { ...unavailable(outcome.error), runId };
        const assessment = outcome.output;
        if (!permits(this.#options, assessment, action, input.hasAllUserText)) {
          return { decision: "ask", reason: "policy", runId, assessment };
        }
        return confirm(review, outcome, wordsVersion);
      },
    });
  }

  #breakerOf(model: object): Breaker {
    let breaker = this.#breakers.get(model);
    if (!breaker) this.#breakers.set(model, (breaker = new Breaker(this.#options.breaker)));
    return breaker;
  }
}

/** The assessment is durable and within policy. It stands if all that it rests on still does. */
async function confirm(
  review: Review,
  outcome: Outcome<Assessment> & { ok: true },
  wordsVersion: number,
): Promise<Verdict> {
  const { runId, output: assessment } = outcome;
  const { root } = review.loop;
  const stale: Verdict = { decision: "ask", reason: "stale", runId, assessment };
  try {
    if (!(await outcome.isEvidenceUnchanged())) return stale;
    while (root.isChangingWords) await root.settled();
  } catch (error) {
    // A path that passed these checks a moment ago has been swapped.
    const isSwapped = error instanceof EvidenceError && error.reason.endsWith("_refused");
    return isSwapped ? stale : { ...unavailable(error), runId };
  }
  if (root.conversation.authority.version !== wordsVersion) return stale;
  return standingAsk(review) ?? { decision: "allow", reason: "approved", runId, assessment };
}

export function recordAnswer(loop: FacilityLoop, given: Action, answer: PersonsAnswer): Promise<void> {
  const record = { type: "Answered", loopId: loop.id, ...answerTo(snapshotAction(given), answer) } as const;
  return loop.write([Object.freeze(record)], true);
}

export function unavailable(cause: unknown): Verdict {
  const error = asHustleError(cause);
  return { decision: "ask", reason: error.reason === "input_too_large" ? "too_large" : "unavailable", error };
}

/** A copy, so that what is judged is what was asked about, whatever the host does to its object. */
function snapshotAction(action: unknown): Action {
  const { toolName, input, toolCallId } = isObject(action) ? action : ({} as Record<string, unknown>);
  const isIdValid = toolCallId === undefined || typeof toolCallId === "string";
  // Without its input, as when that was passed as `args`, an action would be judged by its name alone.
  if (typeof toolName !== "string" || toolName === "" || input === undefined || !isIdValid) {
    throw new AdmissionError(
      "invalid_input",
      "An action is { toolName, input, toolCallId? }, with an input, and a string for the name and the id",
    );
  }
  return { toolName, toolCallId, input: snapshotData(input, "The action's input") };
}

function standingAsk(review: Review): Verdict | undefined {
  const isRefused = review.loop.root.conversation.consent.standingRefusal(deedOf(review.action));
  return isRefused ? { decision: "ask", reason: "refused" } : earlierAsk(review);
}

/** A person may have rejected this call since, and the host does not say. So an "ask" stays an "ask". */
function earlierAsk({ session, action }: Review): Verdict | undefined {
  const earlier = action.toolCallId === undefined ? undefined : session.state.asked.get(digestOf(action));
  return earlier && ({ decision: "ask", ...earlier } as Verdict);
}

async function remember(review: Review, { decision, reason, runId, assessment }: Verdict): Promise<void> {
  if (decision === "allow" || reason === "refused") return;
  if (review.action.toolCallId === undefined || earlierAsk(review)) return;
  const verdict = snapshotData({ reason, runId, assessment }, "The verdict") as Verdict;
  await review.session.write([{ type: "Asked", key: digestOf(review.action), verdict }]);
}
