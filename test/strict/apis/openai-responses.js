import { createOpenAI } from "@ai-sdk/openai";
import {
  blocksOf,
  github,
  neutralCall,
  OVERFLOW_SOURCE,
  pieces,
  repeats,
  textOf,
  textOrMedia,
  toolCall,
  toolResult,
} from "../wire.js";
import { openaiError, schemaRules, tooLong } from "./openai-common.js";

const declared = ({ tools = [], text }) => ({
  functions: tools.filter(({ type }) => type === "function"),
  format: text?.format,
});

/** The input, with what it refers to looked up. A reference that leads nowhere stays as it is. */
function itemsOf({ input, previous_response_id }, { stored }) {
  const own = typeof input === "string" ? [{ role: "user", content: input }] : input;
  return [
    ...(stored.get(previous_response_id) ?? []),
    ...own.map((item) => (item.type === "item_reference" ? (stored.get(item.id) ?? item) : item)),
  ];
}

const onItems = (check) => (body, server) => check(itemsOf(body, server), server);

function unpaired(items, type, partner) {
  const known = new Set(items.filter((item) => item.type === partner).map(({ call_id }) => call_id));
  return items.filter((item) => item.type === type && !known.has(item.call_id)).map(({ call_id }) => call_id);
}

const rules = {
  ...schemaRules(declared),
  "item-not-stored": {
    source: github("vercel/ai/issues/7543"),
    status: 404,
    check: onItems(function* (items, { stored }) {
      for (const { type, id, encrypted_content } of items) {
        const isLookedUp = type === "item_reference" || (type === "reasoning" && !encrypted_content);
        if (!isLookedUp || stored.has(id)) continue;
        yield `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. Try again with \`store\` set to true, or remove this item from your input.`;
      }
    }),
  },
  "item-repeated": {
    source: github("vercel/ai/issues/7883"),
    check: onItems((items) =>
      repeats(items.flatMap(({ id }) => id ?? [])).map(
        (id) => `Duplicate item found with id ${id}. Remove duplicate items from your input and try again.`,
      ),
    ),
  },
  "item-without-reasoning": {
    source: github("omnigent-ai/omnigent/issues/5066"),
    check: onItems(function* (items, { issued }) {
      for (const { id, type } of items) {
        const reasoningId = issued.get(id);
        if (!reasoningId || items.some((item) => item.id === reasoningId)) continue;
        yield `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${reasoningId}'.`;
      }
    }),
  },
  "reasoning-without-item": {
    source: github("continuedev/continue/issues/8933"),
    check: onItems(function* (items) {
      for (const [at, { type, id }] of items.entries()) {
        if (type !== "reasoning" || (items[at + 1] && turnOf(items[at + 1])[0] === "assistant")) continue;
        yield `Item '${id}' of type 'reasoning' was provided without its required following item.`;
      }
    }),
  },
  "call-id": {
    source: github("AnswerDotAI/fastllm/issues/45"),
    code: "string_above_max_length",
    check: onItems((items) =>
      items.flatMap(({ call_id }, at) =>
        call_id?.length > 64 ? tooLong(`input[${at}].call_id`, 64, call_id) : [],
      ),
    ),
  },
  "result-without-call": {
    source: github("vercel/ai/issues/8216"),
    check: onItems((items) =>
      unpaired(items, "function_call_output", "function_call").map(
        (id) => `No tool call found for function call output with call_id ${id}.`,
      ),
    ),
  },
  "call-without-result": {
    source: github("openai/openai-agents-python/issues/673"),
    check: onItems((items) =>
      unpaired(items, "function_call", "function_call_output").map(
        (id) => `No tool output found for function call ${id}.`,
      ),
    ),
  },
  overflow: {
    source: OVERFLOW_SOURCE,
    code: "context_length_exceeded",
    *check(_, { inputTokens, contextWindow }) {
      if (inputTokens > contextWindow) yield "Your input exceeds the context window of this model.";
    },
  },
};

function turnOf(item) {
  if (item.role) return [item.role, blocksOf(item.content).map(textOrMedia)];
  if (item.type === "function_call") {
    return ["assistant", [toolCall(item.call_id, item.name, item.arguments)]];
  }
  if (item.type === "function_call_output") return ["tool", [toolResult(item.call_id, textOf(item.output))]];
  return ["assistant", [{ type: "reasoning", text: textOf(item.summary) }]];
}

function read(body, server) {
  const { functions, format } = declared(body);
  const instructions = body.instructions ? [["system", body.instructions]] : [];
  return neutralCall(
    [...instructions, ...itemsOf(body, server).map(turnOf)],
    functions.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
    format?.schema,
  );
}

/** A reasoning model opens every reply with a reasoning item, whether or not it shows a summary. */
function write({ text, reasoning, calls, finish, usage }, body, server) {
  const id = (prefix) => `${prefix}_${++server.serial}`;
  const thought = {
    type: "reasoning",
    id: id("rs"),
    summary: reasoning ? [{ type: "summary_text", text: reasoning }] : [],
  };
  if (body.include?.includes("reasoning.encrypted_content")) thought.encrypted_content = btoa(thought.id);
  const said = calls.map((call) => ({
    type: "function_call",
    id: id("fc"),
    call_id: id("call"),
    status: "completed",
    ...call,
  }));
  if (text || calls.length === 0) {
    const content = [{ type: "output_text", text, annotations: [] }];
    said.unshift({ type: "message", id: id("msg"), role: "assistant", status: "completed", content });
  }
  const reason = { length: "max_output_tokens", "content-filter": "content_filter" }[finish];
  const response = {
    id: id("resp"),
    object: "response",
    created_at: 1,
    model: body.model,
    status: reason ? "incomplete" : "completed",
    incomplete_details: reason ? { reason } : null,
    output: [thought, ...said],
    usage: {
      input_tokens: usage.inputTokens,
      input_tokens_details: { cached_tokens: usage.cacheRead },
      output_tokens: usage.outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  };
  for (const item of said) server.issued.set(item.id, thought.id);
  if (body.store !== false && !server.zeroRetention) {
    server.stored.set(response.id, [...itemsOf(body, server), ...response.output]);
    for (const item of response.output) server.stored.set(item.id, item);
  }
  return response;
}

/** An item as its stream opens it, and the events that fill it. */
function unfold(item) {
  const deltas = (type, text, at) =>
    pieces(text).map((delta) => ({ type: `response.${type}.delta`, delta, ...at }));
  const parts = (kind, type, index, list) =>
    list.flatMap((part) => [
      { type: `response.${kind}.added`, [index]: 0, part: { ...part, text: "" } },
      ...deltas(type, part.text, { [index]: 0 }),
      { type: `response.${kind}.done`, [index]: 0, part },
    ]);
  if (item.type === "function_call") {
    return [{ arguments: "" }, deltas("function_call_arguments", item.arguments)];
  }
  if (item.type === "message") {
    return [{ content: [] }, parts("content_part", "output_text", "content_index", item.content)];
  }
  return [
    { summary: [] },
    parts("reasoning_summary_part", "reasoning_summary_text", "summary_index", item.summary),
  ];
}

function events(response) {
  const items = response.output.flatMap((item, output_index) => {
    const [blank, filling] = unfold(item);
    return [
      { type: "response.output_item.added", output_index, item: { ...item, ...blank } },
      ...filling.map((event) => ({ ...event, output_index, item_id: item.id })),
      { type: "response.output_item.done", output_index, item },
    ];
  });
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
    ...items,
    { type: `response.${response.status}`, response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

export const openaiResponses = {
  path: /\/responses$/,
  rules,
  read,
  write,
  events,
  error: openaiError,
  connect: (settings, modelId = "gpt-5") => createOpenAI(settings).responses(modelId),
};
