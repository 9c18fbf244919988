import type { EvidenceBindings } from "../../definition/evidence-tool.js";
import { EvidenceError, messageOf } from "../../errors.js";
import { packageFile } from "../../support/package-file.js";
import type { Errand } from "../protocol.js";
import { ownVitals } from "../vitals.js";
import { bind, type Scope } from "./scope.js";

type ErrandFunction = (input: unknown, bindings: EvidenceBindings, signal: AbortSignal) => unknown;

const loaded = new Map<string, Record<string, ErrandFunction>>();

export async function runErrand(scope: Scope, { module, name, input, toolName }: Errand): Promise<unknown> {
  // Every errand reads the workspace, which a rig can forbid.
  if (!scope.allowedKinds.includes("fs.read")) throw new EvidenceError("forbidden_capability");
  const exports = loaded.get(module) ?? (await load(module));
  ownVitals().enterTool(scope.ticket);
  try {
    return await exports[name]!(input, bind(scope, toolName), scope.signal);
  } finally {
    ownVitals().leaveTool(scope.ticket);
  }
}

async function load(module: string): Promise<Record<string, ErrandFunction>> {
  try {
    const exports = (await import(packageFile(module).href)) as Record<string, ErrandFunction>;
    loaded.set(module, exports);
    return exports;
  } catch (error) {
    throw new EvidenceError("unprepared", `A worker could not import ${module}: ${messageOf(error)}`);
  }
}
