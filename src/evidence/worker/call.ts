/** One tool call: parse, prepare, check, run. A refusal is thrown; a miss is a result. */
import { z } from "zod";
import type { EvidenceTool, Need } from "../../definition/evidence-tool.js";
import { EvidenceError } from "../../errors.js";
import { isObject } from "../../support/data.js";
import { headWithinBytes } from "../../transcript/text.js";
import type { ToolCall, CallResult, NotedBudget } from "../protocol.js";
import { ownVitals } from "../vitals.js";
import { accessRefused } from "../workspace/access.js";
import { missText } from "../workspace/miss.js";
import { locate, locateEntry, locateReadable, type Place } from "../workspace/paths.js";
import { redact } from "../workspace/redact.js";
import type { Catalog } from "./catalog.js";
import { bind, type Scope } from "./scope.js";

/** One invocation's binding of a catalog. */
export interface ToolScope extends Scope {
  readonly catalog: Catalog;
}

export interface CheckedNeed {
  readonly need: Need;
  readonly place: Place | undefined;
}

/** `beforeRun` hears of the needs once they have passed every check. */
export async function performCall(
  scope: ToolScope,
  call: ToolCall,
  budget: NotedBudget,
  beforeRun?: (needs: readonly CheckedNeed[]) => void,
): Promise<CallResult> {
  const tool = scope.catalog.get(call.toolName);
  if (typeof tool !== "object") throw new EvidenceError("unprepared", tool);
  const miss = (text: string) => ({
    text: headWithinBytes(redact(text).toWellFormed(), budget.maxBytes),
    isMiss: true,
  });

  ownVitals().enterTool(scope.ticket);
  try {
    const input = tool.input.safeParse(call.input);
    if (!input.success) return miss(`Invalid arguments:\n${z.prettifyError(input.error)}`);
    const needs = (await prepare(tool, input.data)).map((need) => check(scope, need));
    const granted = await requireAccess(scope, tool.name, needs);
    beforeRun?.(needs);
    scope.signal.throwIfAborted();
    const bindings = bind(scope, tool.name, granted);
    const text: unknown = await tool.run(input.data, bindings, scope.signal, budget);
    if (typeof text !== "string") throw new EvidenceError("execution");
    return { text: redact(text).toWellFormed(), isMiss: false };
  } catch (error) {
    const text = missText(error);
    if (text === undefined) throw error;
    return miss(text);
  } finally {
    ownVitals().leaveTool(scope.ticket);
  }
}

async function prepare(tool: EvidenceTool, input: unknown): Promise<Need[]> {
  try {
    // Copied field by field, so that only plain data is checked and sent to the host.
    return (await tool.prepare(input)).map((need: unknown) => {
      if (!isObject(need) || typeof need.kind !== "string") throw new TypeError();
      const { kind, path, metadataOnly, noFollow } = need;
      if (path === undefined && kind !== "fs.read") return { kind };
      if (typeof path !== "string") throw new TypeError();
      return metadataOnly === true
        ? { kind, path, metadataOnly, noFollow: noFollow === true }
        : { kind, path };
    });
  } catch {
    throw new EvidenceError("unprepared");
  }
}

async function requireAccess(
  { ask }: Scope,
  toolName: string,
  checked: readonly CheckedNeed[],
): Promise<Need[]> {
  const needs = checked.map(({ need, place }) => (place ? { ...need, path: place.real } : need));
  if (ask && !(await ask(toolName, [needs]))?.[0]) throw accessRefused();
  return needs;
}

function check({ allowedKinds, bindings }: Scope, { noFollow, ...need }: Need): CheckedNeed {
  if (!allowedKinds.includes(need.kind)) throw new EvidenceError("forbidden_capability");
  if (need.path === undefined) return { need, place: undefined };
  const { root } = bindings.readWorkspace;
  if (noFollow) return { need, place: locateEntry(root, need.path) };
  return { need, place: need.metadataOnly ? locate(root, need.path) : locateReadable(root, need.path) };
}
