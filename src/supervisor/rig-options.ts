import { availableParallelism } from "node:os";
import { z } from "zod";
import { specOf, type Hustle, type HustleSpec } from "../definition/hustle.js";
import * as is from "../definition/options.js";
import { DefinitionError } from "../errors.js";
import type { EvidenceOptions } from "../evidence/pool.js";
import { COMPACTION } from "../facilities/compaction/definition.js";
import {
  compactionOptions,
  type CompactionOptions,
  type CompactionSettings,
} from "../facilities/compaction/options.js";
import { permissionAssessment } from "../facilities/review/assessment.js";
import type { BreakerOptions } from "../facilities/review/breaker.js";
import { REVIEW } from "../facilities/review/definition.js";
import { reviewOptions, type ReviewOptions } from "../facilities/review/options.js";
import { TITLE } from "../facilities/title/title.js";
import { isModel, MODEL_EXPECTED, type Model } from "../inference/model.js";
import type { Store } from "../journal/store.js";
import { isObject } from "../support/data.js";

const FACILITIES = [COMPACTION, REVIEW, TITLE];
const STORE_METHODS = [
  "open",
  "append",
  "read",
  "describe",
  "list",
  "delete",
  "close",
] satisfies (keyof Store)[];
const MAX_PER_LANE = 10_000;

/** A function is called for each run, and gives each session or owner a model of its own. */
export type ModelSource =
  | Model
  | ((session: { sessionId: string; owner: string | undefined }) => Model | PromiseLike<Model>);

export interface LoopDefinition {
  name: string;
  model: ModelSource;
  contextWindow: number;
  /** Called once for each time in memory: when the loop closes, or its session shuts down or leaves memory. */
  onClose?: (loop: { sessionId: string; loopId: string; name: string }) => unknown;
}

export interface HustleLimits {
  blockingConcurrent: number;
  blockingQueued: number;
  backgroundConcurrent: number;
  backgroundQueued: number;
  /** Runs at work at once over all sessions. Blocking runs go first. */
  rigConcurrent: number;
  auditTimeoutMs: number;
  finalizationTimeoutMs: number;
  workerDrainTimeoutMs: number;
}

export interface RigOptions {
  loops: readonly LoopDefinition[];
  /** The loops that a session starts with; by default, the first. The others are for `spawnLoop`. */
  primers?: readonly string[];
  store: Store;
  hustles?: readonly Hustle[];
  hustleLimits?: Partial<HustleLimits>;
  /** How many of the sessions that were opened last stay in memory with no handle, to save their next restore. */
  idleSessions?: number;
  compaction?: Partial<CompactionOptions>;
  review?: Partial<Omit<ReviewOptions, "breaker">> & { breaker?: Partial<BreakerOptions> };
  evidence?: Partial<EvidenceOptions>;
}

export interface RigSettings {
  readonly loops: readonly LoopDefinition[];
  readonly primers: readonly string[];
  readonly store: Store;
  readonly specs: ReadonlyMap<string, HustleSpec>;
  readonly hustleLimits: HustleLimits;
  readonly idleSessions: number;
  readonly compaction: CompactionSettings;
  readonly review: ReviewOptions;
  readonly evidence: EvidenceOptions;
}

export const modelSource = z.custom<ModelSource>(
  (value) => isModel(value) || typeof value === "function",
  `${MODEL_EXPECTED}. A function that returns a model also works`,
);

const rigOptions = is.options({
  loops: z
    .array(
      is.options({
        name: is.text(128),
        model: modelSource,
        contextWindow: is.contextWindow,
        onClose: is.callback<NonNullable<LoopDefinition["onClose"]>>().optional(),
      }),
      "must be an array of { name, model, contextWindow }",
    )
    .min(1, "must list at least one loop"),
  primers: z
    .array(z.string(), "must be an array of loop names")
    .min(1, "must name at least one loop")
    .optional(),
  store: z.custom<Store>(
    (value) => isObject(value) && STORE_METHODS.every((method) => typeof value[method] === "function"),
    "must be memoryStore(), sqliteStore(path) or postgresStore(url)",
  ),
  hustles: z
    .array(
      z.custom<Hustle>(specOf, "must come from defineHustle(), or from a call such as compactionHustle()"),
      "must be an array",
    )
    .default([]),
  hustleLimits: is
    .options({
      blockingConcurrent: is.wholeNumber(1, MAX_PER_LANE).default(4),
      blockingQueued: is.wholeNumber(0, MAX_PER_LANE).default(64),
      backgroundConcurrent: is.wholeNumber(1, MAX_PER_LANE).default(2),
      backgroundQueued: is.wholeNumber(0, MAX_PER_LANE).default(16),
      rigConcurrent: is.wholeNumber(1, 1_000_000).default(10_000),
      auditTimeoutMs: is.milliseconds.default(30_000),
      finalizationTimeoutMs: is.milliseconds.default(10_000),
      workerDrainTimeoutMs: is.milliseconds.default(2_000),
    })
    .prefault({}),
  idleSessions: is.wholeNumber(0, 1_000_000).default(64),
  compaction: compactionOptions,
  review: reviewOptions,
  evidence: is
    .options({
      // One core is left to the host.
      workers: is.wholeNumber(1, 64).default(() => (availableParallelism() > 2 ? 2 : 1)),
      allowedKinds: z.array(is.text(128)).default(["fs.read", "git.read"]),
      secrets: z.array(is.text(1024)).default([]),
      access: is.callback<NonNullable<EvidenceOptions["access"]>>().optional(),
    })
    .prefault({}),
});

export function parseRigOptions(options: RigOptions): RigSettings {
  const { hustles, ...parsed } = is.parseOptions(rigOptions, options);
  const names = parsed.loops.map(({ name }) => name);
  const primers = parsed.primers ?? names.slice(0, 1);
  is.requireUnique(names, "loops");
  is.requireUnique(primers, "primers");
  const stranger = primers.find((name) => !names.includes(name));
  if (stranger !== undefined) {
    throw new DefinitionError("primers", `"${stranger}" is not a loop; use one of: ${names.join(", ")}`);
  }

  const specs = hustles.map((hustle) => specOf(hustle)!);
  is.requireUnique(
    specs.map(({ name }) => name),
    "hustles",
  );
  specs.forEach(checkFacility);
  const compaction = { ...parsed.compaction, tools: parsed.review.tools };
  return { ...parsed, compaction, primers, specs: new Map(specs.map((spec) => [spec.name, spec])) };
}

function checkFacility({ name, output }: HustleSpec, at: number): void {
  if (!FACILITIES.includes(name)) {
    throw new DefinitionError(
      `hustles.${at}.name`,
      `no facility runs "${name}"; use one of: ${FACILITIES.join(", ")}`,
    );
  }
  const fields = output?.jsonSchema.properties;
  if (
    name === REVIEW &&
    !Object.keys(permissionAssessment.shape).every((field) => isObject(fields) && field in fields)
  ) {
    throw new DefinitionError(
      `hustles.${at}.outputSchema`,
      "must be permissionAssessment, or a schema that extends it",
    );
  }
}
