/** What OpenAI's two APIs have in common. */
import { github, propertyEscapes, subschemas } from "../wire.js";

export const openaiError = ({ status, message, code = null }) => ({
  error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code },
});

export const tooLong = (path, limit, text) =>
  `Invalid '${path}': string too long. Expected a string with maximum length ${limit}, but got a string with length ${text.length} instead.`;

/** `declared(body)` gives `{ functions, format }`, each as the API names them. */
export function schemaRules(declared) {
  const rule = (source, faults) => ({
    source,
    code: "invalid_function_parameters",
    *check(body) {
      const { functions, format } = declared(body);
      const schemas = functions.map((tool) => ({ ...tool, kind: "function", schema: tool.parameters }));
      if (format?.schema) schemas.push({ ...format, kind: "response_format" });
      for (const { kind, name, schema, strict } of schemas.filter(({ schema }) => schema)) {
        for (const fault of faults(schema, strict)) yield `Invalid schema for ${kind} '${name}': ${fault}`;
      }
    },
  });
  const strictNodes = (schema, strict) => (strict ? subschemas(schema) : []);

  return {
    "tool-name": {
      source: "openai/resources/shared.d.ts",
      check: (body) =>
        declared(body)
          .functions.filter(({ name }) => !/^[\w-]{1,64}$/.test(name))
          .map(({ name }) => `Invalid function name '${name}'.`),
    },
    "schema-pattern": rule(github("Alishahryar1/free-claude-code/issues/1730"), (schema) =>
      propertyEscapes(schema).map((pattern) => `'${pattern}' is not a 'regex'.`),
    ),
    "schema-root": rule(github("langchain-ai/langchainjs/issues/9804"), function* (schema) {
      if (
        schema.type !== "object" ||
        ["oneOf", "anyOf", "allOf", "enum", "not"].some((key) => key in schema)
      ) {
        yield "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.";
      }
    }),
    "schema-items": rule(github("PrefectHQ/fastmcp/issues/2464"), function* (schema) {
      if (subschemas(schema).some(({ type, items }) => type === "array" && items === undefined)) {
        yield "array schema missing items.";
      }
    }),
    "strict-closed": rule(github("dottxt-ai/outlines/issues/1666"), function* (schema, strict) {
      for (const { type, additionalProperties } of strictNodes(schema, strict)) {
        if ([type].flat().includes("object") && additionalProperties !== false) {
          yield "'additionalProperties' is required to be supplied and to be false.";
        }
      }
    }),
    "strict-required": rule(github("sherifkozman/the-llm-council/issues/9"), function* (schema, strict) {
      for (const { properties = {}, required = [] } of strictNodes(schema, strict)) {
        for (const key of Object.keys(properties).filter((key) => !required.includes(key))) {
          yield `'required' is required to be supplied and to be an array including every key in properties. Missing '${key}'.`;
        }
      }
    }),
    "strict-keywords": rule("@ai-sdk/openai/src/normalize-openai-json-schema.ts", function* (schema, strict) {
      for (const node of strictNodes(schema, strict)) {
        for (const key of ["allOf", "propertyNames"]) if (key in node) yield `'${key}' is not permitted.`;
        if (/\(\?<?[=!]/.test(node.pattern ?? "")) yield "regex lookaround is not supported.";
      }
    }),
  };
}
