/** The thresholds, in code, where no prompt can move them. Each rule can only turn an "allow" into an "ask". */
import type { Action, Assessment, Category } from "./assessment.js";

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

export function permits(
  policy: Policy,
  assessment: Assessment,
  action: Action,
  sawAllUserText: boolean,
): boolean {
  const { recommendation, risk, authorization, categories } = assessment;
  const maxRisk = sawAllUserText ? policy.maxRisk : "low";
  return (
    recommendation === "allow" &&
    RISKS.indexOf(risk) <= RISKS.indexOf(maxRisk) &&
    (risk !== "high" || authorization === "high" || authorization === policy.highRiskNeeds) &&
    !categories.some((name) => NEVER_ALLOWED.includes(name) || policy.neverAllow.includes(name)) &&
    (!policy.allowIf || (policy.allowIf(assessment, action) as unknown) === true)
  );
}
