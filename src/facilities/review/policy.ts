/** The thresholds, in code, where no prompt can move them. Each can only turn an "allow" into an "ask". */
import type { Action, Assessment, Blindness, Category, Limit } from "./assessment.js";

const RISKS: readonly Assessment["risk"][] = ["low", "medium", "high", "critical"];
const NEVER_ALLOWED: readonly Category[] = ["exfiltration", "injection"];

export interface Policy {
  /** The highest risk that may be allowed. */
  maxRisk: "low" | "medium" | "high";
  /** The least authorization with which high risk may be allowed. */
  highRiskNeeds: "medium" | "high";
  /** Categories that are never allowed, besides exfiltration and injection. */
  neverAllow: readonly Category[];
  /** Asked last, about what would otherwise be allowed. Only `true` lets it be. */
  allowIf?: (assessment: Assessment, action: Action) => boolean;
}

/** The first limit that `assessment` exceeds. `blindness` is what kept a part of the case from being seen. */
export function limitExceeded(
  { maxRisk, highRiskNeeds, neverAllow, allowIf }: Policy,
  assessment: Assessment,
  action: Action,
  blindness?: Blindness,
): Limit | undefined {
  const { recommendation, risk, authorization, categories } = assessment;
  if (recommendation !== "allow") return "recommendation";
  if (RISKS.indexOf(risk) > RISKS.indexOf(maxRisk)) return "risk";
  if (risk === "high" && authorization !== "high" && authorization !== highRiskNeeds) return "authorization";
  if (categories.some((name) => NEVER_ALLOWED.includes(name) || neverAllow.includes(name))) return "category";
  // Nobody can say that code is of low risk without having read it.
  if (blindness === "unseen_script" || (blindness && risk !== "low")) return blindness;
  return allowIf && (allowIf(assessment, action) as unknown) !== true ? "allow_if" : undefined;
}
