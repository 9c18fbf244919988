/** One action under review, with all that its verdict may draw on. */
import { deedOf } from "../../conversation/consent.js";
import type { HustleSpec } from "../../definition/hustle.js";
import { AdmissionError } from "../../errors.js";
import { digestOf, isObject, sha256 } from "../../support/data.js";
import { snapshotData } from "../../transcript/snapshot.js";
import type { FacilityLoop, FacilitySession } from "../facility.js";
import type { Action, Verdict } from "./assessment.js";
import type { ReviewOptions } from "./options.js";
import type { Findings } from "./rules/findings.js";
import type { InspectionScope, Workers } from "./rules/inspect.js";

export interface Case {
  readonly id: string;
  readonly session: FacilitySession;
  readonly loop: FacilityLoop;
  readonly spec: HustleSpec;
  readonly options: ReviewOptions;
  readonly pool: Workers;
  readonly action: Action;
  readonly deed: string;
  /** The same for two reviews of one call. Absent if the call has no id. */
  readonly callKey: string | undefined;
  readonly workspace: string | undefined;
  readonly signal: AbortSignal | undefined;
  /** Empty until the rules have looked at the action. */
  findings: Findings;
  /** Present if a rule might allow the action: the real path of each file that a tool was refused. */
  refusedFiles?: ReadonlyMap<string, string>;
  /** The verdict that has been handed to the journal last. */
  recorded?: Verdict;
}

/** A verdict that is not durable yet. */
export interface Ruling {
  readonly verdict: Verdict;
  /** For an "allow": whether what it rests on in the journal is still so. */
  readonly holds?: () => boolean;
}

/** A copy, so that what is judged is what was asked about, whatever the host does to its object. */
export function snapshotAction(given: unknown): Pick<Case, "action" | "deed" | "callKey"> {
  const { toolName, input, toolCallId, description }: Record<string, unknown> = isObject(given) ? given : {};
  // Without its input, as when that was passed as `args`, an action would be judged by its name alone.
  const isNamed = typeof toolName === "string" && toolName !== "";
  if (!isNamed || input === undefined || !isOptionalText(toolCallId) || !isOptionalText(description)) {
    throw new AdmissionError(
      "invalid_input",
      "An action is { toolName, input, toolCallId?, description? }, with an input, and a string for each of the others",
    );
  }
  const action = { toolName, toolCallId, input: snapshotData(input, "The action's input") };
  return {
    action: { ...action, ...(description && { description }) },
    deed: deedOf(action),
    callKey: toolCallId === undefined ? undefined : digestOf(action),
  };
}

function isOptionalText(value: unknown): value is string | undefined {
  return value === undefined || typeof value === "string";
}

export function scopeOf({ session, loop, spec, pool, workspace, signal }: Case): InspectionScope {
  return {
    pool,
    sessionId: session.state.sessionId,
    loopId: loop.id,
    workspace,
    signal,
    timeoutMs: spec.timeoutMs,
  };
}

/** Whether a write is on its way that may change what the user wrote or answered. */
export function isSettling({ loop }: Case): boolean {
  return loop.isChangingWords || loop.root.isChangingWords;
}

/** What the journal knows of a workspace, whose path it does not store. */
export function workspaceKey(workspace: string | undefined): string {
  return sha256(workspace ?? "").slice(0, 32);
}
