/** The vocabulary of option schemas, and the one place that turns a zod issue into an error. */
import { z } from "zod";
import { AdmissionError, DefinitionError, messageOf } from "../errors.js";
import { isModel, MODEL_EXPECTED, type JsonSchema, type Model } from "../inference/model.js";
import { portableSchema } from "../inference/schema.js";

/** The longest delay that a Node timer can hold. */
const MAX_TIMER_MS = 2 ** 31 - 1;
export const MAX_BYTES = 16 << 20;

export function wholeNumber(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.int({ error }).min(min, { error }).max(max, { error });
}

export function text(maxLength: number) {
  const error = `must be a string that is not blank, of at most ${maxLength} characters`;
  return z.string({ error }).max(maxLength, { error }).regex(/\S/, { error });
}

export function callback<Signature>() {
  return z.custom<Signature>((value) => typeof value === "function", "must be a function");
}

/** An object that refuses unknown options, and lists the known ones when it does. */
export function options<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape).join(", ");
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `is not an option; remove it, or use one of: ${known}`
        : `must be an object with the options: ${known}`,
  });
}

export const milliseconds = wholeNumber(1, MAX_TIMER_MS);
export const byteLimit = wholeNumber(1, MAX_BYTES);
export const contextWindow = wholeNumber(1, 1_000_000_000);
export const revision = text(128);
export const model = z.custom<Model>(isModel, MODEL_EXPECTED);
export const zodSchema = z.custom<z.ZodType>(
  (value) => value instanceof z.ZodType,
  "must be a zod 4 schema, such as z.object({ ... })",
);

export function parseOptions<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new DefinitionError(...faultIn(result.error.issues));
}

/** For the arguments of a call, where a mistake is bad input and not a bad definition. */
export function parseArguments<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new AdmissionError("invalid_input", faultIn(result.error.issues).join(" "));
}

function faultIn(issues: readonly z.core.$ZodIssue[]): [field: string, problem: string] {
  // A misspelt option also shows as a missing one; the misspelling is the better clue.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0]!;
  const path = issue.code === "unrecognized_keys" ? [...issue.path, issue.keys[0]] : issue.path;
  return [path.join(".") || "options", issue.message];
}

/** What a model is shown of a schema. Providers accept only objects, for tools and for output alike. */
export function jsonSchemaOf(schema: z.ZodType, field: string): JsonSchema {
  let json: JsonSchema;
  try {
    json = portableSchema(z.toJSONSchema(schema, { io: "input", target: "draft-7" }));
  } catch (error) {
    throw new DefinitionError(field, `must use only types that JSON can express (${messageOf(error)})`);
  }
  if (json.type !== "object") {
    throw new DefinitionError(field, "must describe an object; wrap it in z.object()");
  }
  return structuredClone(json);
}

export function requireUnique(names: readonly string[], field: string): void {
  const repeated = names.find((name, at) => names.indexOf(name) !== at);
  if (repeated !== undefined) {
    throw new DefinitionError(field, `has the name "${repeated}" twice; names must be unique`);
  }
}
