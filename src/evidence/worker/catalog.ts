import { isEvidenceTool, type EvidenceTool } from "../../definition/evidence-tool.js";
import { messageOf } from "../../errors.js";
import { isObject } from "../../support/data.js";
import type { CatalogSpec } from "../protocol.js";

/** In the place of a tool that could not be loaded stands the reason why. */
export type Catalog = ReadonlyMap<string, EvidenceTool | string>;

export async function loadCatalog({ tools }: CatalogSpec): Promise<Catalog> {
  const loaded = new Map<string, EvidenceTool | string>();
  for (const tool of tools) loaded.set(tool.name, await load(tool));
  return loaded;
}

async function load({
  module,
  name,
  fingerprint,
}: CatalogSpec["tools"][number]): Promise<EvidenceTool | string> {
  try {
    const found = (await import(module).then(toolsOf)).find((tool) => tool.fingerprint === fingerprint);
    return found ?? `The module of "${name}" does not export it, or has changed since the host loaded it`;
  } catch (error) {
    return `A worker could not import the module of "${name}": ${messageOf(error)}`;
  }
}

/** Tools may be exported one by one or in arrays. A CommonJS module's exports are under `default`. */
function toolsOf(exports: Record<string, unknown>): EvidenceTool[] {
  const commonJs = isObject(exports.default) ? Object.values(exports.default) : [];
  return [...Object.values(exports), ...commonJs].flat().filter(isEvidenceTool);
}
