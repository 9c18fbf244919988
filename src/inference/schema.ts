/**
 * Reduces a JSON Schema to the keywords that every provider takes. The model reads of the other constraints in
 * the description, and zod still checks them all.
 */
import { isObject } from "../support/data.js";
import type { JsonSchema } from "./model.js";

const HINTS = [
  "format",
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minLength",
  "maxLength",
  "pattern",
  "minItems",
  "maxItems",
  "default",
];

export function portableSchema(root: JsonSchema): JsonSchema {
  /** `within` lists the references that are being expanded. */
  function reduce(node: unknown, within: readonly string[]): JsonSchema {
    if (!isObject(node)) return {};
    const inner = (child: unknown) => reduce(child, within);
    const { $ref, allOf, ...own } = node;
    if (typeof $ref === "string") {
      const target = resolve(root, $ref);
      if (!within.includes($ref)) return reduce({ ...target, ...own }, [...within, $ref]);
      return { description: "Nested in the same form", ...(target.type === "object" && { type: "object" }) };
    }
    if (Array.isArray(allOf)) return [...(allOf as unknown[]), own].map(inner).reduce(intersect);

    const { type, properties, required, additionalProperties: rest, items, description, ...finer } = own;
    const schema: JsonSchema = {};
    const choices = own.anyOf ?? own.oneOf;
    if (Array.isArray(choices)) schema.anyOf = choices.map(inner);
    else if (Array.isArray(type)) {
      schema.anyOf = type.map((type: unknown) => inner({ type, properties, required, items }));
    } else if (type) schema.type = type;
    if (schema.type === "object") {
      const fields = Object.entries(properties ?? {});
      schema.properties = Object.fromEntries(fields.map(([name, field]) => [name, inner(field)]));
      if (required) schema.required = required;
      schema.additionalProperties = isObject(rest) ? inner(rest) : (rest ?? false);
    }
    if (schema.type === "array") {
      schema.items = Array.isArray(items) ? { anyOf: items.map(inner) } : inner(items);
    }
    if (own.enum ?? "const" in own) schema.enum = own.enum ?? [own.const];
    const words = [description, hintsOf(finer)].filter(Boolean).join(" ");
    if (words) schema.description = words;
    return schema;
  }
  return reduce(root, ["#"]);
}

/** Whether a provider can enforce it: strict modes take no optional field, open object or untyped value. */
export function isEnforceable(schema: JsonSchema): boolean {
  const { type, anyOf, items, properties = {}, required = [], additionalProperties } = schema as Reduced;
  if (anyOf) return anyOf.every(isEnforceable);
  if (type === "array") return isEnforceable(items!);
  if (type !== "object") return type !== undefined;
  return (
    additionalProperties === false &&
    Object.entries(properties).every(([name, field]) => required.includes(name) && isEnforceable(field))
  );
}

interface Reduced {
  type?: string;
  anyOf?: JsonSchema[];
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: unknown;
}

function resolve(root: JsonSchema, reference: string): JsonSchema {
  const name = reference.split("/")[2];
  return name === undefined ? root : (root.definitions as Record<string, JsonSchema>)[name]!;
}

function intersect(a: JsonSchema, b: JsonSchema): JsonSchema {
  const first = a as Reduced;
  const second = b as Reduced;
  if (!first.properties || !second.properties) return { ...a, ...b };
  const required = [...new Set([...(first.required ?? []), ...(second.required ?? [])])];
  return { ...a, ...b, properties: { ...first.properties, ...second.properties }, required };
}

function hintsOf(schema: JsonSchema): string {
  const hints = HINTS.filter((name) => name in schema)
    // zod spells out a format as a long pattern, and bounds every integer.
    .filter((name) => !(name === "pattern" && schema.format))
    .filter((name) => Math.abs(Number(schema[name])) !== Number.MAX_SAFE_INTEGER)
    .map((name) => `${name}: ${JSON.stringify(schema[name])}`);
  return hints.length > 0 ? `(${hints.join(", ")})` : "";
}
