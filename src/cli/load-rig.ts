import { pathToFileURL } from "node:url";
import { messageOf } from "../errors.js";
import { REVIEW } from "../facilities/review/definition.js";
import type { RigSettings } from "../supervisor/rig-options.js";
import type { Rig } from "../supervisor/rig.js";
import { isObject } from "../support/data.js";

/** The module may have its own copy of this package, so nothing that comes from it is an instance of our classes. */
export async function loadRig(module: string): Promise<Rig> {
  let rig: unknown;
  try {
    ({ default: rig } = (await import(pathToFileURL(module).href)) as { default: unknown });
  } catch (error) {
    throw new Error(`Cannot load ${module}: ${messageOf(error)}`, { cause: error });
  }
  if (isObject(rig) && typeof rig.derive === "function") return rig as unknown as Rig;
  throw new Error(
    `${module} must export a rig of hustle-runtime 0.2 or later: export default defineRig(...)`,
  );
}

export function reviewerOf({ specs }: RigSettings) {
  const spec = specs.get(REVIEW);
  if (!spec) throw new Error("The rig has no reviewer; add permissionReviewHustle() to its hustles");
  return spec;
}
