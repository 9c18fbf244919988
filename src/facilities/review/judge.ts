/** The model's part of a review. */
import type { Outcome } from "../../actors/invocation.js";
import { AdmissionError, DefinitionError, EvidenceError } from "../../errors.js";
import { within } from "../../support/async.js";
import { deepFreeze } from "../../support/data.js";
import { permissionAssessment, unavailable, type Assessment, type Verdict } from "./assessment.js";
import type { Breaker } from "./breaker.js";
import { brief } from "./brief.js";
import type { Case, Ruling } from "./case.js";
import { limitExceeded } from "./policy.js";

export async function judge(review: Case, breaker: Breaker): Promise<Ruling> {
  const { session, loop, spec, options, action, signal, findings } = review;
  const rules = typeof options.rules === "function" ? await askForRules(review) : options.rules;
  const input = brief(spec, loop, review.workspace, action, rules);
  if (!input) {
    throw new AdmissionError(
      "input_too_large",
      "The action does not fit the reviewer's window or limits.inputBytes",
    );
  }
  if (!breaker.admit()) return { verdict: { decision: "ask", reason: "breaker" } };
  const blindness = input.hasAllUserText ? findings.unchecked && "unchecked_command" : "unseen_words";
  const { version } = loop.root.conversation.authority;
  const verdict = await session.invoke<Assessment, Verdict>({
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
    finalize(outcome) {
      breaker.record(outcome.ok ? undefined : outcome.error);
      const { runId } = outcome;
      if (!outcome.ok) return { ...unavailable(outcome.error), runId };
      const assessment = outcome.output;
      const limit = limitExceeded(options, assessment, action, blindness);
      return limit ? { decision: "ask", reason: "policy", limit, runId, assessment } : recheck(outcome);
    },
  });
  return { verdict, holds: () => loop.root.conversation.authority.version === version };
}

async function askForRules({ session, spec, options: { rules } }: Case): Promise<string | undefined> {
  if (typeof rules !== "function") return rules;
  const asked = Promise.resolve(rules({ sessionId: session.state.sessionId, owner: session.owner }));
  const text: unknown = await within(spec.timeoutMs, asked, () => {
    return new DefinitionError("review.rules", "gave no answer within the review's timeoutMs");
  });
  if (text === undefined || typeof text === "string") return text;
  throw new DefinitionError("review.rules", "must return a string, or undefined for no rules");
}

/** The assessment is durable and within policy. It stands if the evidence still does. */
async function recheck(outcome: Outcome<Assessment> & { ok: true }): Promise<Verdict> {
  const { runId, output: assessment } = outcome;
  const stale: Verdict = { decision: "ask", reason: "stale", runId, assessment };
  try {
    if (!(await outcome.isEvidenceUnchanged())) return stale;
  } catch (error) {
    // A path that passed these checks a moment ago has been swapped.
    const isSwapped = error instanceof EvidenceError && error.reason.endsWith("_refused");
    return isSwapped ? stale : { ...unavailable(error), runId };
  }
  return { decision: "allow", reason: "approved", runId, assessment };
}
