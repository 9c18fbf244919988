import { blocksOf, github, OVERFLOW_SOURCE, repeats, subschemas } from "../wire.js";
import { bindings, blocksInOrder, isThinking, sign } from "./anthropic-prefix.js";

const DOCS = "@ai-sdk/anthropic/docs/05-anthropic.mdx";
const EMPTY_CONTENT = github("experientiallabs/experiential/pull/804");
const REFUSES_FORCED_TOOL = /^claude-(fable-5-[12]|(opus|sonnet)-5-[56])/;
const UNSUPPORTED_IN_OUTPUT = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minLength",
  "maxLength",
  "maxItems",
];

const ofType = (body, type) => blocksInOrder(body).filter(({ block }) => block.type === type);

/** A mark on the request itself stands for one on its last block. */
const marksOf = (body) =>
  [
    ...blocksInOrder(body).flatMap(({ block }) => [
      ...blocksOf(block.type === "tool_result" ? block.content : []),
      block,
    ]),
    body,
  ].flatMap(({ cache_control }) => cache_control ?? []);

/** The API joins messages of one role that follow each other. */
function turnsOf({ messages }) {
  const turns = [];
  for (const [at, { role, content }] of messages.entries()) {
    if (turns.at(-1)?.role !== role) turns.push({ at, role, blocks: [] });
    turns.at(-1).blocks.push(...blocksOf(content));
  }
  return turns;
}

const callIds = (turn) => (turn?.blocks ?? []).filter(({ type }) => type === "tool_use").map(({ id }) => id);

function leadingResultIds(turn) {
  const blocks = turn?.blocks ?? [];
  const end = blocks.findIndex(({ type }) => type !== "tool_result");
  return blocks.slice(0, end < 0 ? undefined : end).map(({ tool_use_id }) => tool_use_id);
}

export const rules = {
  "lone-surrogate": {
    source: github("anthropics/claude-code/issues/60394"),
    *check(body) {
      // JSON.stringify escapes a surrogate only when it stands alone.
      if (/(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(body))) {
        yield "The request body is not valid JSON: no low surrogate in string";
      }
    },
  },
  "schema-root": {
    source: github("anthropics/claude-code/issues/40075"),
    *check({ tools = [] }) {
      for (const [at, { input_schema = {} }] of tools.entries()) {
        if (!["oneOf", "allOf", "anyOf"].some((key) => key in input_schema)) continue;
        yield `tools.${at}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`;
      }
    },
  },
  "output-keywords": {
    source: "@ai-sdk/anthropic/src/sanitize-json-schema.ts",
    check: ({ output_config }) =>
      subschemas(output_config?.format?.schema)
        .flatMap((node) => UNSUPPORTED_IN_OUTPUT.filter((key) => key in node))
        .map((key) => `output_config.format.schema: property '${key}' is not supported`),
  },
  "forced-tool": {
    source: DOCS,
    *check({ model, tool_choice, thinking }) {
      if (tool_choice?.type !== "any" && tool_choice?.type !== "tool") return;
      if (thinking?.type === "enabled") yield "Thinking may not be enabled when tool_choice forces tool use.";
      if (REFUSES_FORCED_TOOL.test(model)) {
        yield "tool_choice: forced tool use is not supported for this model.";
      }
    },
  },
  "empty-message": {
    source: EMPTY_CONTENT,
    *check({ messages }) {
      for (const [at, { role, content }] of messages.entries()) {
        if (role === "user" && content.length === 0) {
          yield `messages.${at}: user messages must have non-empty content`;
        }
      }
    },
  },
  "empty-text": {
    source: EMPTY_CONTENT,
    *check(body) {
      if (ofType(body, "text").some(({ block }) => block.text === "")) {
        yield "messages: text content blocks must be non-empty";
      }
      for (const blocks of [body.system, ...body.messages.map(({ content }) => content)].map(blocksOf)) {
        if (blocks.length > 0 && blocks.every(({ text }) => text?.trim() === "")) {
          yield "messages: text content blocks must contain non-whitespace text";
        }
      }
    },
  },
  "call-id": {
    source: github("CommandCodeAI/command-code/issues/323"),
    check: (body) =>
      ofType(body, "tool_use")
        .filter(({ block }) => !/^[\w-]+$/.test(block.id))
        .map(({ path }) => `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`),
  },
  "call-id-repeated": {
    source: github("anomalyco/opencode/issues/1279"),
    check: (body) =>
      repeats(ofType(body, "tool_use").map(({ block }) => block.id)).map(
        (id) => `messages: \`tool_use\` ids must be unique: ${id}`,
      ),
  },
  "result-without-call": {
    source: github("anthropics/claude-code/issues/18947"),
    *check(body) {
      const turns = turnsOf(body);
      for (const [index, { at, blocks }] of turns.entries()) {
        for (const { type, tool_use_id: id } of blocks) {
          if (type !== "tool_result" || callIds(turns[index - 1]).includes(id)) continue;
          yield `messages.${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`;
        }
      }
    },
  },
  "call-without-result": {
    source: github("anthropics/claude-code/issues/8210"),
    *check(body) {
      const turns = turnsOf(body);
      for (const [index, turn] of turns.entries()) {
        for (const id of callIds(turn).filter((id) => !leadingResultIds(turns[index + 1]).includes(id))) {
          yield `messages.${turn.at}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${id}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`;
        }
      }
    },
  },
  signature: {
    source: github("anthropics/anthropic-sdk-python/issues/1598"),
    check: (body) =>
      ofType(body, "thinking")
        .filter(({ block }) => !block.signature?.startsWith(sign(block.thinking)))
        .map(({ path }) => `${path}: Invalid \`signature\` in \`thinking\` block`),
  },
  // Only the newer models bind, but a view has to suit them, so every model does here.
  "signature-prefix": {
    source: DOCS,
    *check(body) {
      if (ofType(body, "thinking").length === 0) return;
      if (body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block") return;
      for (const { path, block, prefix } of bindings(body).thoughts) {
        if (block.signature === sign(block.thinking, prefix)) continue;
        yield `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
      }
    },
  },
  "mark-count": {
    source: github("tghamm/Anthropic.SDK/issues/50"),
    *check(body) {
      const { length } = marksOf(body);
      if (length > 4) yield `A maximum of 4 blocks with cache_control may be provided. Found ${length}.`;
    },
  },
  "mark-place": {
    source: github("cortexkit/anthropic-auth/pull/50"),
    check: (body) =>
      [
        ...body.messages.map((block, at) => ({ block, path: `messages.${at}` })),
        ...blocksInOrder(body).filter(({ block }) => isThinking(block)),
      ]
        .filter(({ block }) => block.cache_control)
        .map(({ path }) => `${path}.cache_control: Extra inputs are not permitted`),
  },
  "mark-order": {
    source:
      "https://cljdoc.org/d/im.ttalk/clj-agent-provider/0.5.447/api/im.ttalk.agent.provider.common.cache",
    *check(body) {
      const lives = marksOf(body).map(({ ttl = "5m" }) => ttl);
      if (lives.includes("5m") && lives.lastIndexOf("1h") > lives.indexOf("5m")) {
        yield "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block";
      }
    },
  },
  overflow: {
    source: OVERFLOW_SOURCE,
    *check(_, { inputTokens, contextWindow }) {
      if (inputTokens > contextWindow) {
        yield `prompt is too long: ${inputTokens} tokens > ${contextWindow} maximum`;
      }
    },
  },
};
