/** What a facility asks of the actor tree, and all that it knows of it. */
import type { HustleSpec } from "../definition/hustle.js";
import type { HustleError } from "../errors.js";
import type { CachePlan, Model } from "../inference/model.js";
import type { Usage } from "../inference/usage.js";
import type { JournalRecord } from "../journal/records.js";

export type Outcome<Output> =
  | {
      readonly ok: true;
      readonly runId: string;
      readonly output: Output;
      readonly usage: Usage | undefined;
      /** Looks again at the evidence that the output rests on. */
      isEvidenceUnchanged(this: void): Promise<boolean>;
    }
  | {
      readonly ok: false;
      readonly runId: string;
      readonly error: HustleError;
      /** If it was interrupted, how long the model had then been keeping it waiting. */
      readonly silentMs: number;
      readonly usage: Usage | undefined;
    };

export interface Invocation<Output = unknown, Result = unknown> {
  readonly spec: HustleSpec;
  readonly loop: {
    readonly id: string;
    /** The model whose rate limit the calls count against, unless a function chooses one for each run. */
    readonly fixedModel?: Model;
    resolveModel(): unknown;
  };
  readonly input: string;
  readonly cache?: CachePlan;
  /** How much evidence the model's window has room for, if that is known. */
  readonly evidenceBytes?: number;
  readonly signal?: AbortSignal;
  /** A time on `performance.now()`'s clock at which the run times out, if its own deadline is later. */
  readonly notAfter?: number;
  /** Turns the model's text, or its parsed structured output, into the facility's. Throws if it is no good. */
  validate(output: unknown): Output;
  /** Records that share the commit of `HustleCompleted`, and so are durable exactly if that is. */
  recordsBeside?(result: {
    runId: string;
    output: Output;
    restsOnEvidence: boolean;
  }): readonly JournalRecord[];
  /** Called exactly once for each admitted run, after its terminal record. */
  finalize(outcome: Outcome<Output>): Result | Promise<Result>;
}

/** Resolves to what the finalizer returned. Fails only if the run is refused or the finalizer fails. */
export type Invoke = <Output, Result>(invocation: Invocation<Output, Result>) => Promise<Result>;

/** The model that will run `spec` for `loop`, unless a function chooses one for each run. */
export function fixedModelOf(spec: HustleSpec, loop: Invocation["loop"]): Model | undefined {
  return spec.inference === "current-loop" ? loop.fixedModel : spec.inference.model;
}
