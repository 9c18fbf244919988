import { isObject } from "../support/data.js";

/** The fields that this library reads, with their types. Other fields and other kinds of part pass. */
const requiredFields = new Map<unknown, [field: string, type: string][]>(
  Object.entries({
    text: { text: "string" },
    reasoning: { text: "string" },
    "tool-call": { toolCallId: "string", toolName: "string" },
    "tool-result": { toolCallId: "string", toolName: "string" },
    "tool-approval-request": { approvalId: "string", toolCallId: "string" },
    "tool-approval-response": { approvalId: "string", approved: "boolean" },
  }).map(([type, fields]) => [type, Object.entries(fields)]),
);

/** Fields and parts by which another format shows. Were they let through, its tool calls would be hidden. */
const FOREIGN: Record<string, string> = {
  tool_calls: "OpenAI's chat format",
  tool_call_id: "OpenAI's chat format",
  function_call: "OpenAI's chat format",
  tool_use: "Anthropic's format",
  tool_result: "Anthropic's format",
};

function foreign(name: string): string {
  return `has ${name}, as in ${FOREIGN[name]}; give AI SDK model messages, or use createHarness with that format`;
}

/** Why `message` is not a model message, as the rest of a sentence; nothing if it is one. */
export function shapeProblem(message: unknown): string | undefined {
  if (!isObject(message)) return "must be an object with a role and content";
  const { role, content } = message;
  const field = Object.keys(message).find((key) => Object.hasOwn(FOREIGN, key) && message[key] !== null);
  if (field) return foreign(field);
  if (role !== "user" && role !== "assistant" && role !== "tool" && role !== "system") {
    return `has the role ${JSON.stringify(role)?.slice(0, 40)}; use "system", "user", "assistant" or "tool"`;
  }
  if (content === undefined && "parts" in message) {
    return "has parts but no content; convert UI messages with convertToModelMessages first";
  }
  if (typeof content === "string" && role !== "tool") return undefined;
  if (role === "system") return "is a system message, whose content must be a string";
  if (!Array.isArray(content)) {
    return `must have ${role === "tool" ? "" : "a string or "}an array of parts as its content`;
  }
  for (const [index, part] of content.entries()) {
    const problem = partProblem(part, role);
    if (problem) return `has a part, content[${index}], that ${problem}`;
  }
  return undefined;
}

function partProblem(part: unknown, role: string): string | undefined {
  if (!isObject(part) || typeof part.type !== "string") return "is not an object with a type";
  if (Object.hasOwn(FOREIGN, part.type)) return foreign(part.type);
  for (const [field, type] of requiredFields.get(part.type) ?? []) {
    if (typeof part[field] !== type) return `needs a ${type} as its ${field}`;
  }
  if (role === "user" && part.type.startsWith("tool")) return "belongs in an assistant or tool message";
  return part.type === "tool-result" ? outputProblem(part.output) : undefined;
}

function outputProblem(output: unknown): string | undefined {
  if (!isObject(output) || typeof output.type !== "string") return "needs an output such as { type, value }";
  const { type, value } = output;
  if ((type === "text" || type === "error-text") && typeof value !== "string") {
    return "needs a string as its output.value";
  }
  if (type === "content" && !(Array.isArray(value) && value.every((item) => !partProblem(item, "tool")))) {
    return "needs an array of parts as its output.value";
  }
  return undefined;
}
