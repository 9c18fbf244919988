/** What the APIs' files share: reading a request into the AI SDK's neutral terms, and walking schemas. */
const MEDIA_TOKENS = 1000;

export const github = (path) => `https://github.com/${path}`;
export const OVERFLOW_SOURCE = github("earendil-works/pi/blob/0716f20/packages/ai/src/utils/overflow.ts");

/** Content is a string, a list of blocks, or absent. */
export const blocksOf = (content) =>
  typeof content === "string" ? (content ? [{ type: "text", text: content }] : []) : (content ?? []);

export const textOf = (content) =>
  blocksOf(content)
    .map(({ text }) => text ?? "")
    .join("");

export const textOrMedia = ({ text }) => (text === undefined ? { type: "file" } : { type: "text", text });
export const toolCall = (toolCallId, toolName, input) => ({ type: "tool-call", toolCallId, toolName, input });
export const toolResult = (toolCallId, value) => ({
  type: "tool-result",
  toolCallId,
  output: { type: "text", value },
});

/** The call as a model of the AI SDK would get it. `turns` are `[role, parts]`; one reply may span several. */
export function neutralCall(turns, tools, schema) {
  const prompt = [];
  for (const [role, parts] of turns) {
    if (role === "system" || role === "developer") prompt.push({ role: "system", content: textOf(parts) });
    else if (role === "assistant" && prompt.at(-1)?.role === role) prompt.at(-1).content.push(...parts);
    else prompt.push({ role: parts[0]?.type === "tool-result" ? "tool" : role, content: parts });
  }
  return {
    prompt,
    tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", ...tool })) : undefined,
    responseFormat: schema && { type: "json", schema },
  };
}

/** What the model reads of a part or a tool. */
export function partText(part) {
  if (part.type === "function") return JSON.stringify(part);
  if (part.type !== "tool-call") return part.text ?? part.output?.value ?? "";
  return part.toolName + (typeof part.input === "string" ? part.input : JSON.stringify(part.input));
}

/** A token for every four characters. */
export function countTokens({ prompt, tools = [] }) {
  const parts = [...tools, ...prompt.flatMap(({ content }) => blocksOf(content))];
  const tokensOf = (part) => (part.type === "file" ? MEDIA_TOKENS : Math.ceil(partText(part).length / 4));
  return { inputTokens: parts.reduce((sum, part) => sum + tokensOf(part), 0) };
}

/** A schema and all that it holds, but not the data in its `default`, `enum` and the like. */
export function subschemas(schema) {
  if (typeof schema !== "object" || schema === null) return [];
  const named = ["properties", "patternProperties", "$defs", "definitions"];
  const listed = [
    "items",
    "prefixItems",
    "additionalProperties",
    "propertyNames",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
  ];
  const inner = [
    ...named.flatMap((keyword) => Object.values(schema[keyword] ?? {})),
    ...listed.flatMap((keyword) => schema[keyword] ?? []),
  ];
  return [schema, ...inner.flatMap(subschemas)];
}

export const propertyEscapes = (schema) =>
  subschemas(schema)
    .flatMap(({ pattern, patternProperties }) => [pattern ?? "", ...Object.keys(patternProperties ?? {})])
    .filter((pattern) => /(?<!\\)(\\\\)*\\[pP]\{/.test(pattern));

export const repeats = (values) => values.filter((value, at) => values.indexOf(value) < at);

/** Streams cut text where they like, so a client must join the pieces. */
export function pieces(text) {
  const characters = Array.from(text);
  const half = characters.length >> 1;
  return [characters.slice(0, half).join(""), characters.slice(half).join("")].filter(Boolean);
}
