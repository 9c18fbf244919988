/** All that a facility knows of its session and its loops. */
import type { Invoke } from "../actors/invocation.js";
import { Consent } from "../conversation/consent.js";
import { Conversation } from "../conversation/conversation.js";
import type { Meter } from "../conversation/meter.js";
import type { HustleSpec } from "../definition/hustle.js";
import { AdmissionError, type HustleError } from "../errors.js";
import type { Model } from "../inference/model.js";
import type { JournalRecord } from "../journal/records.js";
import type { SessionState } from "../journal/session-state.js";
import type { Turnstile } from "../support/async.js";
import { isObject } from "../support/data.js";

export interface FacilitySession<Events = object> {
  readonly state: SessionState;
  readonly owner: string | undefined;
  readonly specs: ReadonlyMap<string, HustleSpec>;
  readonly invoke: Invoke;
  /** Awaited before any work, so that a burst over many sessions does not stall the host. */
  readonly takeTurn: Turnstile;
  workspace(): string | undefined;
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
  /** Absent if a function chooses the model for each run. */
  readonly fixedModel: Model | undefined;
  /** What the journal calls the loop's model, for a count or a failure that holds only for that one. */
  readonly modelName: string;
  readonly meter: Meter;
  /** The view's size, as the provider would count it. */
  readonly tokens: number;
  /** Whether a write is on its way that may change what the user wrote or answered. */
  readonly isChangingWords: boolean;
  /** Settles with the loop's writes so far. */
  settled(): Promise<void>;
  /** As the session's `write`, but in order with the loop's messages. */
  write(records: readonly JournalRecord[], changesWords?: boolean): Promise<void>;
  resolveModel(): unknown;
  /** Makes `idle()`, `close()` and shutdown wait for `operation`. */
  track<T>(operation: Promise<T>): Promise<T>;
}

/** An empty one stands in until the loop's own record is durable, and after a spawned loop has closed. */
export function conversationOf({ state }: FacilitySession, loopId: string): Conversation {
  return state.loops.get(loopId)?.conversation ?? new Conversation("user", new Consent());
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
