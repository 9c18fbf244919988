import { EvidenceError } from "../errors.js";
import type { Limit, Rule, Verdict } from "../facilities/review/assessment.js";

const EXPLANATIONS: Record<Verdict["reason"], string> = {
  approved: "it was approved",
  rule: "a rule says to ask",
  policy: "it is too risky to approve unasked",
  refused: "the user rejected this same action earlier",
  stale: "the workspace or the user's instructions changed during the review",
  too_large: "it is too large to review",
  breaker: "the reviewing model is failing",
  unavailable: "the review could not be completed",
};

const PARTICULARS: Partial<Record<Rule | Limit, string>> = {
  wipes_root: "it would wipe the root of the file system",
  wipes_home: "it would wipe the home folder",
  wipes_git: "it would wipe the repository's history",
  writes_device: "it writes to a device",
  sends_secret: "it hands a secret file to a network program",
  ask_tool: "this tool always needs the user's approval",
  unseen_words: "the reviewer could not be shown all that the user said, so only low risk is approved",
  unseen_script: "the reviewer could not be shown all of the script that it runs",
  unchecked_command: "the command is too long or cannot be parsed, so only low risk is approved",
  allow_if: "this application does not allow it unasked",
};

/** Why an action may not simply run, in words for a person or for the agent. No provider's text gets into it. */
export function objectionOf(verdict: Verdict, reader: "person" | "agent"): string {
  const { reason, rule, limit, assessment, error } = verdict;
  const particular = limit ?? rule;
  const explanation = (particular && PARTICULARS[particular]) ?? EXPLANATIONS[reason];
  const cause = error?.cause instanceof EvidenceError ? error.cause.message : error?.reason;
  const detail = reason === "policy" ? assessment?.rationale : cause;
  const advice = reader === "agent" && "Do not work around this. Choose a safer way, or ask the user.";
  return [`Not approved automatically: ${explanation}.`, detail && `(${detail})`, advice]
    .filter(Boolean)
    .join(" ");
}
