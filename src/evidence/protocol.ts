/** All that passes between the host and an evidence worker. It is plain data. */
import type { MessagePort } from "node:worker_threads";
import type { EvidenceBindings, Need, ResultBudget } from "../definition/evidence-tool.js";
import type { EvidenceReason } from "../errors.js";
import type { Budget } from "./budget.js";

export interface CatalogSpec {
  readonly hustle: string;
  readonly tools: readonly { readonly module: string; readonly name: string; readonly fingerprint: string }[];
}

/** What is the same for all of a rig's workers. */
export interface WorkerPolicy {
  readonly catalogs: readonly CatalogSpec[];
  readonly allowedKinds: readonly string[];
  readonly secrets: readonly string[];
  readonly asksAccess: boolean;
  readonly hasTypeScript: boolean;
}

export interface Setup {
  readonly policy: WorkerPolicy;
  /** Comlink serves one direction on a port: this one leads to `HostApi`, the next to `WorkerApi`. */
  readonly port: MessagePort;
  readonly cancelPort: MessagePort;
  readonly vitals: SharedArrayBuffer;
  readonly heartbeatMs: number;
}

export interface ToolCall {
  readonly toolName: string;
  readonly input: unknown;
}

export interface CallResult {
  readonly text: string;
  /** An ordinary miss, which the model can correct. */
  readonly isMiss: boolean;
}

/** What a standard tool leaves behind for its own recheck, which is handed the same notes. */
export interface Notes {
  /** The part of the result that a verdict rests on, if that is not all of it. */
  gist?: string;
  /** The files in which a search found nothing. See `Barren`. */
  barren?: Float64Array;
}

export interface NotedBudget extends ResultBudget {
  readonly notes?: Notes;
}

/** What it takes to tell whether a call would still see the same. */
export type Observation =
  | { readonly path: string; readonly identity: string; readonly content?: string }
  | { readonly call: ToolCall; readonly budget: NotedBudget; readonly digest: string };

export interface RoundReport {
  readonly results: readonly CallResult[];
  readonly observations: readonly Observation[];
  readonly budget: Budget;
}

interface Bound {
  readonly hustle: string;
  readonly bindings: EvidenceBindings;
}

/** The tool calls of the model's latest reply, at which a worker starts or resumes. */
export interface Round {
  readonly calls: readonly ToolCall[];
  readonly budget: Budget;
  /** Whether the host wants to hear of each call's `Progress`. */
  readonly isTraced: boolean;
}

/** That the round's call at this index begins, or how the call under way has ended. */
export type Progress = number | "result" | "miss";

/** A call of a function that one of this package's own modules exports. */
export interface Errand {
  /** The module's path within the package, such as "facilities/review/rules/examine.js". */
  readonly module: string;
  readonly name: string;
  readonly input: unknown;
  readonly bindings: EvidenceBindings;
  /** The name under which `evidence.access` is asked. */
  readonly toolName: string;
}

export type Task =
  | (Bound & Round & { readonly kind: "rounds" })
  | (Bound & { readonly kind: "recheck"; readonly observations: readonly Observation[] })
  | (Errand & { readonly kind: "errand" });

export interface Dispatch {
  readonly ticket: number;
  readonly task: Task;
}

/** Thrown errors lose their fields between threads. */
export type TaskResult =
  | { readonly failure: EvidenceReason; readonly message?: string }
  | { readonly value?: unknown };

/** Lists of needs, each of which `evidence.access` grants or refuses as a whole. */
export type Questions = readonly (readonly Need[])[];

/** None rejects, and each answers with nothing once the task should stop. */
export interface HostApi {
  /** Hands in a round's results, and gets the tool calls of the model's next reply. */
  next(this: void, ticket: number, report: RoundReport): Promise<readonly ToolCall[] | undefined>;
  progress(this: void, ticket: number, progress: Progress): Promise<void>;
  access(this: void, ticket: number, toolName: string, questions: Questions): Promise<boolean[] | undefined>;
}

export interface WorkerApi {
  cancel(this: void, ticket: number): void;
}
