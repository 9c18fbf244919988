/** The base of every error that this library raises. Branch on `reason`; the message is for people. */
export class HustleError<Reason extends string = string> extends Error {
  override name = "HustleError";
  readonly reason: Reason;

  constructor(reason: Reason, message: string, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    this.reason = reason;
  }
}

/** An option of a hustle, a tool, a rig or a store is wrong. */
export class DefinitionError extends HustleError<"invalid_definition"> {
  override name = "DefinitionError";
  /** The option's path, such as `limits.inputBytes`. */
  readonly field: string;

  constructor(field: string, problem: string) {
    super("invalid_definition", `${field}: ${problem}`);
    this.field = field;
  }
}

export type AdmissionReason =
  | "full"
  | "closed"
  | "canceled"
  | "backlog"
  | "invalid_input"
  | "input_too_large"
  | "not_registered"
  | "unknown_loop"
  | "overtaken"
  | "approval_used";

/** A call was refused before it became a run or a record, so it left no trace. */
export class AdmissionError extends HustleError<AdmissionReason> {
  override name = "AdmissionError";
}

export type StoreReason =
  | "not_found"
  | "wrong_owner"
  | "fenced"
  | "corrupt"
  | "unsupported_format"
  | "disk_full"
  | "read_only"
  | "timeout"
  | "unavailable";

export class StoreError extends HustleError<StoreReason> {
  override name = "StoreError";
}

const evidenceMessages = {
  unknown_tool: "The model called a tool that is not in the catalog",
  unprepared: "A tool's prepare function threw, or did not return a list of needs",
  forbidden_capability: "A tool needs a capability that is not in evidence.allowedKinds",
  containment_refused: "A tool was pointed outside the workspace",
  access_refused: "A tool was refused access, by the secret policy or by evidence.access",
  execution: "A tool failed",
  canceled: "The run was canceled while it gathered evidence",
  deadline: "The run reached its deadline while it gathered evidence",
  rounds_exceeded: "The model had not answered after maxRounds",
  calls_exceeded: "The model made more than maxCalls tool calls",
  calls_per_round_exceeded: "The model made more than maxCallsPerRound tool calls in one reply",
  result_too_large: "A tool's result is larger than maxResultBytes",
  evidence_too_large: "The tools' results add up to more than maxEvidenceBytes",
  worker_lost: "The evidence worker died or stopped responding",
};

export type EvidenceReason = keyof typeof evidenceMessages;

/** It never holds an argument or a result. `message` tells apart the causes that share a reason. */
export class EvidenceError extends HustleError<EvidenceReason> {
  override name = "EvidenceError";

  constructor(reason: EvidenceReason, message?: string) {
    super(reason, message ?? evidenceMessages[reason]);
  }
}

export type Interruption = "canceled" | "timeout" | "internal";
export type OutputReason = "empty" | "invalid_output" | "refused" | "incomplete" | "output_too_large";

/** What a `HustleFailed` record can say. */
export type AuditedFailure =
  | { stage: "queue"; reason: Interruption }
  | { stage: "model_resolution"; reason: Interruption | "no_model" }
  | { stage: "inference"; reason: Interruption | "provider_error" | "prompt_truncated" | "evidence" }
  | { stage: "output"; reason: OutputReason };

export type RunFailure =
  | AuditedFailure
  | { stage: "terminal"; reason: StoreReason }
  | { stage: "finalization"; reason: "timeout" | "internal" };

export type Stage = RunFailure["stage"];

/** An admitted run failed. The provider's, the store's or the evidence rounds' own error is the `cause`. */
export class RunError extends HustleError<RunFailure["reason"]> {
  override name = "RunError";
  readonly runId: string;
  readonly stage: Stage;

  constructor(runId: string, { stage, reason }: RunFailure, cause?: unknown) {
    const detail = cause === undefined ? "" : `: ${messageOf(cause)}`;
    super(reason, `Run ${runId} failed in stage ${stage} (${reason})${detail}`, cause);
    this.runId = runId;
    this.stage = stage;
  }
}

/** Something failed that no caller was waiting for. It is delivered as a `fault` event. */
export class FaultError extends HustleError<"listener" | "hook" | "internal"> {
  override name = "FaultError";
}

/** How code below the run actor fails, since it knows no run id. */
export class WorkFailure extends Error {
  readonly failure: AuditedFailure;

  constructor(failure: AuditedFailure, cause?: unknown) {
    super(failure.reason, { cause });
    this.failure = failure;
  }
}

export function badOutput(reason: OutputReason, explanation: string): WorkFailure {
  return new WorkFailure({ stage: "output", reason }, new Error(explanation));
}

export function aborted(signal: AbortSignal): AdmissionError {
  return new AdmissionError("canceled", "The call was aborted", signal.reason);
}

export function asHustleError(error: unknown): HustleError {
  if (error instanceof HustleError) return error as HustleError;
  return new FaultError("internal", messageOf(error), error);
}

export function messageOf(error: unknown): string {
  if (typeof error === "string") return error;
  const message = (error as { message?: unknown } | null | undefined)?.message;
  return typeof message === "string" && message !== "" ? message : (codeOf(error) ?? "unknown error");
}

/** The `code` that Node and the database drivers put on their errors. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}
