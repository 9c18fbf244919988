import { isEvidenceTool, type EvidenceTool } from "../../definition/evidence-tool.js";
import type { EvidenceLimits } from "../../definition/hustle.js";
import { isObject } from "../../support/data.js";
import type { CatalogSpec } from "../protocol.js";

export interface Catalog {
  readonly limits: EvidenceLimits;
  /** A tool that could not be found as the host defined it has a name here, but no value. */
  readonly tools: ReadonlyMap<string, EvidenceTool | undefined>;
}

export async function loadCatalog({ limits, tools }: CatalogSpec): Promise<Catalog> {
  const loaded = new Map<string, EvidenceTool | undefined>();
  for (const { module, name, fingerprint } of tools) {
    const exported = await import(module).then(toolsOf, () => []);
    loaded.set(
      name,
      exported.find((tool) => tool.fingerprint === fingerprint),
    );
  }
  return { limits, tools: loaded };
}

/** Tools may be exported one by one or in arrays. A CommonJS module's exports are under `default`. */
function toolsOf(exports: Record<string, unknown>): EvidenceTool[] {
  const commonJs = isObject(exports.default) ? Object.values(exports.default) : [];
  return [...Object.values(exports), ...commonJs].flat().filter(isEvidenceTool);
}
