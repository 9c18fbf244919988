/** All that a facility knows of its session and its loops. */
import type { Invoke } from "../actors/invocation.js";
import type { HustleSpec } from "../definition/hustle.js";
import { AdmissionError, type HustleError } from "../errors.js";
import type { Conversation } from "../journal/conversation.js";
import type { JournalRecord } from "../journal/records.js";
import type { SessionState } from "../journal/session-state.js";
import { isObject } from "../support/data.js";

export interface FacilitySession<Events = object> {
  readonly state: SessionState;
  readonly workspace: string | undefined;
  readonly specs: ReadonlyMap<string, HustleSpec>;
  readonly invoke: Invoke;
  /** Resolves when the records are durable and are part of `state`. */
  write(records: readonly JournalRecord[]): Promise<void>;
  emit<Name extends keyof Events>(name: Name, event: Events[Name]): void;
  reportFault(error: HustleError): void;
}

export interface FacilityLoop {
  readonly id: string;
  readonly contextWindow: number;
  readonly conversation: Conversation;
  /** The loop whose user this one acts for: itself, unless it was spawned. */
  readonly root: FacilityLoop;
  /** The same object for all loops that are known to share a model and its credentials. */
  readonly modelIdentity: object;
  /** Settles with the appends made so far; undefined if none is under way. */
  readonly pending: Promise<void> | undefined;
  /** The same, for those that may change what the user wrote. */
  readonly pendingWords: Promise<void> | undefined;
  resolveModel(): unknown;
  /** Makes `idle()`, `close()` and shutdown wait for `operation`. */
  track<T>(operation: Promise<T>): Promise<T>;
}

export function requireSpec(session: FacilitySession, name: string, factory: string): HustleSpec {
  const spec = session.specs.get(name);
  if (spec) return spec;
  throw new AdmissionError(
    "not_registered",
    `No hustle is named "${name}"; add ${factory}() to the rig's hustles`,
  );
}

/** The window of the model that will run `spec` for `loop`. */
export function windowOf(spec: HustleSpec, loop: FacilityLoop): number {
  return spec.inference === "current-loop" ? loop.contextWindow : spec.inference.contextWindow;
}

/** For a facility that wants text from a definition that may have an `outputSchema`. */
export function asText(output: unknown): string {
  const fields = isObject(output) ? Object.values(output) : [output];
  const text =
    fields.length === 1 && typeof fields[0] === "string" ? fields[0].trim() : JSON.stringify(output);
  if (text === "") throw new Error("The output is blank");
  return text.toWellFormed();
}
