import { z } from "zod";
import type { HustleError } from "../../errors.js";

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
}

/** Only "allow" permits. */
export interface Verdict {
  decision: "allow" | "ask";
  reason: "approved" | "policy" | "refused" | "stale" | "too_large" | "breaker" | "unavailable";
  runId?: string;
  assessment?: Assessment;
  error?: HustleError;
}
