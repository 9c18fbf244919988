import { z } from "zod";
import { DefinitionError } from "../errors.js";
import type { CallSettings, JsonSchema, Model } from "../inference/model.js";
import { deepFreeze, isObject } from "../support/data.js";
import { describe, type Descriptor } from "./descriptor.js";
import { isEvidenceTool, type EvidenceTool } from "./evidence-tool.js";
import type { EvidenceLimits, Limits, Participation } from "./limits.js";
import * as is from "./options.js";

const MAX_TOOLS = 64;
const MAX_ROUNDS_OR_CALLS = 4096;

export type { EvidenceLimits, Limits, Participation };

export interface EvidencePolicy {
  revision: string;
  tools: readonly EvidenceTool[];
  limits: EvidenceLimits;
}

export interface HustleOptions {
  name: string;
  participation: Participation;
  /** One deadline over queueing, inference, tools and retry. */
  timeoutMs: number;
  limits: Limits;
  inference: "current-loop" | { model: Model; contextWindow: number };
  systemPrompt: { text: string; revision: string };
  policyRevision: string;
  outputSchema?: z.ZodType;
  evidence?: EvidencePolicy;
  retry?: "never" | "once";
  /** Passed to the model with each call. */
  settings?: CallSettings;
}

/** An immutable definition. It shows no prompt and no client, so it is safe to log. */
export interface Hustle {
  readonly name: string;
  readonly descriptor: Descriptor;
}

/** All that the runtime knows of a definition. */
export interface HustleSpec extends Readonly<Omit<HustleOptions, "outputSchema" | "retry">> {
  readonly retry: "never" | "once";
  readonly output?: { readonly schema: z.ZodType; readonly jsonSchema: JsonSchema };
  readonly descriptor: Descriptor;
}

const count = is.wholeNumber(1, MAX_ROUNDS_OR_CALLS);
const toolCount = `must list 1 to ${MAX_TOOLS} tools`;

const hustleOptions = is.options({
  name: is.text(128),
  participation: z.enum(["blocking", "background"], 'must be "blocking" or "background"'),
  timeoutMs: is.milliseconds,
  limits: is.options({ inputBytes: is.byteLimit, outputBytes: is.byteLimit }),
  inference: z.custom<HustleOptions["inference"]>(
    (value) => value === "current-loop" || isObject(value),
    'must be "current-loop" or { model, contextWindow }',
  ),
  systemPrompt: is.options({ text: is.text(1 << 20), revision: is.revision }),
  policyRevision: is.revision,
  outputSchema: is.zodSchema.optional(),
  evidence: is
    .options({
      revision: is.revision,
      tools: z
        .array(z.custom<EvidenceTool>(isEvidenceTool, "must come from defineEvidenceTool"), toolCount)
        .min(1, toolCount)
        .max(MAX_TOOLS, toolCount),
      limits: is.options({
        maxRounds: count,
        maxCalls: count,
        maxCallsPerRound: count,
        maxResultBytes: is.byteLimit,
        maxEvidenceBytes: is.byteLimit,
      }),
    })
    .optional(),
  retry: z.enum(["never", "once"], 'must be "never" or "once"').default("never"),
  settings: is
    .options({
      maxOutputTokens: is.contextWindow.optional(),
      temperature: z.number().min(0).optional(),
      providerOptions: z.record(z.string(), z.record(z.string(), z.json())).optional(),
    })
    .transform(deepFreeze)
    .optional(),
});

/** Parsed on its own, because a union's error would not name the field that is wrong. */
const namedInference = z.object({
  inference: is.options({ model: is.model, contextWindow: is.contextWindow }),
});

const specs = new WeakMap<object, HustleSpec>();

export function defineHustle(options: HustleOptions): Hustle {
  const { outputSchema, ...parsed } = is.parseOptions(hustleOptions, options);
  if (parsed.inference !== "current-loop") {
    parsed.inference = is.parseOptions(namedInference, parsed).inference;
  }
  if (parsed.evidence) {
    if (!outputSchema) {
      throw new DefinitionError("outputSchema", "is required with evidence; add a zod object schema");
    }
    if (parsed.participation !== "blocking") {
      throw new DefinitionError("participation", 'must be "blocking" with evidence');
    }
    is.requireUnique(
      parsed.evidence.tools.map((tool) => tool.name),
      "evidence.tools",
    );
  }
  const output = outputSchema && {
    schema: outputSchema,
    jsonSchema: deepFreeze(is.jsonSchemaOf(outputSchema, "outputSchema")),
  };
  const descriptor = describe({ ...parsed, output });
  const hustle = Object.freeze({ name: parsed.name, descriptor });
  specs.set(hustle, { ...parsed, output, descriptor });
  return hustle;
}

/** Nothing, unless `hustle` came from `defineHustle`. */
export function specOf(hustle: unknown): HustleSpec | undefined {
  return isObject(hustle) ? specs.get(hustle) : undefined;
}

/** Options for a ready definition. `limits` and `evidence` may be given in part. */
export interface HustleOverrides extends Partial<Omit<HustleOptions, "limits" | "evidence">> {
  limits?: Partial<Limits>;
  /** `false` turns the evidence tools off. */
  evidence?: false | (Partial<Omit<EvidencePolicy, "limits">> & { limits?: Partial<EvidenceLimits> });
}

export function defineWithOverrides(ready: HustleOptions, overrides: HustleOverrides = {}): Hustle {
  const { evidence: given = ready.evidence } = overrides;
  const evidence = isObject(given) ? overlay(ready.evidence, given) : given;
  const options = { ...overlay(ready, overrides), evidence: evidence === false ? undefined : evidence };
  return defineHustle(options as HustleOptions);
}

/** `limits` are merged too. An option given as `undefined`, as from an unset variable, keeps its default. */
function overlay(defaults: { limits?: object } = {}, overrides: { limits?: object } = {}): object {
  const defined = (options = {}) =>
    Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  return { ...defaults, ...defined(overrides), limits: { ...defaults.limits, ...defined(overrides.limits) } };
}
