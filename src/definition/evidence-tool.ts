import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { z } from "zod";
import { DefinitionError } from "../errors.js";
import type { FunctionTool } from "../inference/model.js";
import { ANSWER_TOOL } from "../inference/output.js";
import { attempt } from "../support/attempt.js";
import { deepFreeze, digestOf, isObject, sha256 } from "../support/data.js";
import { callback, jsonSchemaOf, options, parseOptions, text, zodSchema } from "./options.js";

/** Something that a call needs. It is checked before the call runs, and again before an "allow". */
export interface Need {
  /** `"fs.read"`, `"git.read"`, or a kind of your own that the rig lists in `evidence.allowedKinds`. */
  readonly kind: string;
  /** Relative to the workspace, or absolute. It must lead to a place inside the workspace. */
  readonly path?: string;
  /** The call shows no file content, or leaves secrets out itself, so the path may be a secret. */
  readonly metadataOnly?: boolean;
  /** With `metadataOnly`: if the path is a link, the call looks at the link itself, so it may lead anywhere. */
  readonly noFollow?: boolean;
}

export interface ReadWorkspace {
  /** Absolute, with every symbolic link resolved. */
  readonly root: string;
  /**
   * Asks the rig's `evidence.access` about each need on its own, in one trip to the host. Paths must be
   * absolute and real. Absent if the rig has no such callback.
   */
  readonly grants?: (needs: readonly Need[]) => Promise<boolean[]>;
}

export interface EvidenceBindings {
  readonly sessionId: string;
  readonly loopId: string;
  readonly readWorkspace: ReadWorkspace;
}

export interface ResultBudget {
  /** The most that this call may return. A longer result ends the run. */
  readonly maxBytes: number;
}

export interface EvidenceToolOptions<Input extends z.ZodType = z.ZodType> {
  /** `import.meta.url` of the module that exports the tool. A worker imports it. */
  module: string | URL;
  name: string;
  description: string;
  input: Input;
  prepare(this: void, input: z.output<Input>): readonly Need[] | PromiseLike<readonly Need[]>;
  run(
    this: void,
    input: z.output<Input>,
    bindings: EvidenceBindings,
    signal: AbortSignal,
    budget: ResultBudget,
  ): string | PromiseLike<string>;
}

export interface EvidenceTool<Input extends z.ZodType = z.ZodType> extends Readonly<
  EvidenceToolOptions<Input>
> {
  readonly module: string;
  /** The tool as a model sees it. */
  readonly declaration: FunctionTool;
  /** Covers the declaration and the module's source, so that a worker can tell if either has changed. */
  readonly fingerprint: string;
}

const toolOptions = options({
  module: z
    .custom<string | URL>(
      (value) => String(value).startsWith("file:") || (typeof value === "string" && isAbsolute(value)),
      "must be import.meta.url, or the absolute path of the module that exports the tool",
    )
    .transform(
      (module) => (String(module).startsWith("file:") ? new URL(module) : pathToFileURL(String(module))).href,
    ),
  name: z
    .string()
    .regex(/^[A-Za-z_][\w-]{0,63}$/, "must be 1 to 64 letters, digits, _ or -, and not start with a digit")
    .refine((name) => name !== ANSWER_TOOL, `must not be "${ANSWER_TOOL}", which carries the model's answer`),
  description: text(4096),
  input: zodSchema,
  prepare: callback<EvidenceToolOptions["prepare"]>(),
  run: callback<EvidenceToolOptions["run"]>(),
});

export function defineEvidenceTool<Input extends z.ZodType>(
  given: EvidenceToolOptions<Input>,
): EvidenceTool<Input> {
  const tool = parseOptions(toolOptions, given);
  const { name, description } = tool;
  const file = fileURLToPath(tool.module);
  if (isEntryScript(file)) {
    throw new DefinitionError(
      "module",
      `"${name}" is defined in the entry script, which every worker would run again. ` +
        "Export it from a module of its own, and keep that module out of any bundle.",
    );
  }
  const inputSchema = jsonSchemaOf(tool.input, "input");
  const declaration = deepFreeze({ type: "function", name, description, inputSchema } as const);
  const fingerprint = digestOf([declaration, sourceDigest(file)]);
  return Object.freeze({ ...tool, input: given.input, declaration, fingerprint });
}

export function isEvidenceTool(value: unknown): value is EvidenceTool {
  return isObject(value) && Object.isFrozen(value) && typeof value.fingerprint === "string";
}

function isEntryScript(file: string): boolean {
  const entry = process.argv[1];
  if (!entry) return false;
  // Resolved as Node resolves it, since `node app` may mean app.js.
  return attempt(() => createRequire(file).resolve(entry) === realpathSync(file)) ?? false;
}

/** A module that cannot be read is reported by the run that needs it, as `unprepared`. */
function sourceDigest(file: string): string | null {
  return attempt(() => sha256(readFileSync(file))) ?? null;
}
