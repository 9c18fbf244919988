/** What the standard tools have in common. */
import { z } from "zod";
import {
  defineEvidenceTool,
  type EvidenceToolOptions,
  type ResultBudget,
} from "../../definition/evidence-tool.js";
import { packageFile } from "../../support/package-file.js";
import { headWithinBytes } from "../../transcript/text.js";
import { redact } from "../workspace/redact.js";

const CUT = "\n[truncated]";

export const pathInput = z.string().describe("A path inside the workspace, relative to its root");

export function standardTool<Input extends z.ZodType>(options: Omit<EvidenceToolOptions<Input>, "module">) {
  return defineEvidenceTool({ ...options, module: packageFile("evidence/tools/standard.js") });
}

/** Cuts a result to its budget, and says so. Redaction comes first, since half a secret would escape it. */
export function fit(text: string, { maxBytes }: ResultBudget, goesOn = false): string {
  const safe = redact(text);
  if (!goesOn && headWithinBytes(safe, maxBytes) === safe) return safe;
  return (headWithinBytes(safe, maxBytes - CUT.length) + CUT).slice(0, maxBytes);
}

/** A file name may hold a line break, and must not pass for two entries. */
export function showName(name: string): string {
  return /\p{Cc}/u.test(name) ? JSON.stringify(name) : name;
}

/** A last line that counts what a result does not show, so that it is not taken for all there is. */
export function leftOut(counts: Record<string, number>): string {
  const parts = Object.entries(counts).flatMap(([why, count]) => (count > 0 ? [`${count} ${why}`] : []));
  return parts.length > 0 ? `\n[left out: ${parts.join(", ")}]` : "";
}
