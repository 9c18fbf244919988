import { keyOf, type JsonSchema, type Model, type ModelKey } from "../inference/model.js";
import { deepFreeze, digestOf, sha256 } from "../support/data.js";
import type { EvidenceTool } from "./evidence-tool.js";
import type { EvidenceLimits, Limits, Participation } from "./limits.js";

/** What the audit trail says of a definition: revisions, limits and SHA-256 digests, but no text and no client. */
export interface Descriptor {
  readonly name: string;
  readonly participation: Participation;
  readonly timeoutMs: number;
  readonly limits: Readonly<Limits>;
  readonly inference: "current-loop" | ModelKey;
  readonly retry: "never" | "once";
  readonly promptRevision: string;
  readonly promptDigest: string;
  readonly policyRevision: string;
  readonly schemaDigest?: string;
  readonly evidence?: {
    readonly revision: string;
    readonly limits: Readonly<EvidenceLimits>;
    readonly toolDefinitionsDigest: string;
    readonly toolNamesDigest: string;
  };
}

type Described = Omit<Descriptor, "inference" | "promptRevision" | "promptDigest" | "evidence"> & {
  readonly inference: "current-loop" | { readonly model: Model };
  readonly systemPrompt: { readonly text: string; readonly revision: string };
  readonly output?: { readonly jsonSchema: JsonSchema };
  readonly evidence?: { revision: string; limits: EvidenceLimits; tools: readonly EvidenceTool[] };
};

export function describe(spec: Described): Descriptor {
  const { name, participation, timeoutMs, limits, inference, retry, systemPrompt, output, evidence } = spec;
  return deepFreeze({
    name,
    participation,
    timeoutMs,
    limits,
    inference: inference === "current-loop" ? inference : keyOf(inference.model),
    retry,
    promptRevision: systemPrompt.revision,
    promptDigest: sha256(systemPrompt.text),
    policyRevision: spec.policyRevision,
    ...(output && { schemaDigest: digestOf(output.jsonSchema) }),
    ...(evidence && {
      evidence: {
        revision: evidence.revision,
        limits: evidence.limits,
        toolDefinitionsDigest: digestOf(evidence.tools.map((tool) => tool.declaration)),
        toolNamesDigest: digestOf(evidence.tools.map((tool) => tool.name)),
      },
    }),
  });
}
