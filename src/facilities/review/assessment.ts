import { z } from "zod";
import { asHustleError, type HustleError } from "../../errors.js";
import type { AllowRule, FloorRule } from "./rules/findings.js";

export const category = z.enum([
  "exfiltration",
  "credentials",
  "local_destruction",
  "shared_destruction",
  "weakened_security",
  "production",
  "protected_branch",
  "untrusted_code",
  "injection",
  "unclear_target",
  "insufficient_evidence",
]);

/** What the reviewing model must answer. A definition's `outputSchema` may extend it. */
export const permissionAssessment = z.object({
  // First, so that a model gives its reasons before it commits to the rest.
  rationale: z.string().describe("One to three sentences that a person can check"),
  risk: z.enum(["low", "medium", "high", "critical"]),
  authorization: z.enum(["unknown", "low", "medium", "high"]),
  categories: z.array(category),
  recommendation: z.enum(["allow", "ask"]),
});

export type Category = z.infer<typeof category>;
export type Assessment = z.infer<typeof permissionAssessment>;

/** The tool call that is to be reviewed. */
export interface Action {
  readonly toolName: string;
  readonly input: unknown;
  /** With an id, an "ask" is remembered, and stands if the host asks about the same call again. */
  readonly toolCallId?: string;
  /** The tool's own description. The reviewer is shown it, and told not to trust it. */
  readonly description?: string;
}

export type Rule =
  | FloorRule
  | "ask_tool"
  | "always"
  | "allow_tool"
  | "answer_tool"
  | AllowRule
  | "further_edit";

/** What the reviewer could not be shown, or the floor could not check. */
export type Blindness = "unseen_words" | "unseen_script" | "unchecked_command";
export type Limit = "recommendation" | "risk" | "authorization" | "category" | Blindness | "allow_if";

/** Only "allow" permits. */
export interface Verdict {
  decision: "allow" | "ask";
  reason: "approved" | "rule" | "policy" | "refused" | "stale" | "too_large" | "breaker" | "unavailable";
  /** The rule that settled it without a model. */
  rule?: Rule;
  /** With the reason "policy": what stood in the way. */
  limit?: Limit;
  runId?: string;
  assessment?: Assessment;
  error?: HustleError;
}

export function unavailable(cause: unknown): Verdict {
  const error = asHustleError(cause);
  return { decision: "ask", reason: error.reason === "input_too_large" ? "too_large" : "unavailable", error };
}
