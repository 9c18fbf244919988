import { describe, expect, test } from "vitest";
import { prose } from "../support/messages.js";
import { API_NAMES, APIS, standIn } from "./stand-in.js";

const PATHS = {
  "openai-chat": "chat/completions",
  "openai-responses": "responses",
  anthropic: "messages",
  gemini: "models/m:generateContent",
  mistral: "chat/completions",
};

const hi = { role: "user", content: "Hi" };
const long = prose(5000);
const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });
const closed = (properties) =>
  object(properties, { required: Object.keys(properties), additionalProperties: false });
const noControls = object({ ref: { type: "string", pattern: "^\\P{Cc}{1,256}$" } });

/** Each case is `[accepted, refused]`: two bodies that differ only in what the rule is about. */
const differing = (make, good, bad) => [make(good), make(bad)];

function openaiSchemaCases(withFunction) {
  const loose = (parameters) => withFunction({ name: "f", parameters });
  const strict = (parameters) => withFunction({ name: "f", parameters, strict: true });
  const strictly = (parameters) => [loose(parameters), strict(parameters)];
  return {
    "tool-name": differing((name) => withFunction({ name }), "read_file", "fs.read"),
    "schema-pattern": differing(
      loose,
      object({ ref: { type: "string", pattern: "^\\\\p{1}$" } }),
      noControls,
    ),
    "schema-root": differing(loose, object({ a: { anyOf: [object({})] } }), { anyOf: [object({})] }),
    "schema-items": differing((a) => loose(object({ a })), { type: "array", items: {} }, { type: "array" }),
    "strict-closed": differing((a) => strict(closed({ a })), closed({}), object({})),
    "strict-required": strictly({ ...closed({ a: { type: "string" } }), required: [] }),
    "strict-keywords": strictly(closed({ a: { type: "string", pattern: "^(?!-)" } })),
  };
}

function chatCases() {
  const chat = (...messages) => ({ messages });
  const calling = (id) => ({
    role: "assistant",
    tool_calls: [{ id, function: { name: "f", arguments: "{}" } }],
  });
  const answering = (id) => ({ role: "tool", tool_call_id: id, content: "ok" });
  const round = (id = "abcdef123") => [hi, calling(id), answering(id)];
  const said = (content) => ({ role: "assistant", content });
  const withFunction = (declared) => ({ ...chat(hi), tools: [{ type: "function", function: declared }] });
  const overflow = differing((content) => chat({ role: "user", content }), "Hi", long);
  return {
    "openai-chat": {
      ...openaiSchemaCases(withFunction),
      "call-id": differing((length) => chat(...round("c".repeat(length))), 40, 41),
      "empty-message": differing((content) => chat(hi, said(content), hi), "", null),
      "result-without-call": [chat(...round()), chat(hi, answering("a"))],
      "call-without-result": [chat(...round(), hi), chat(hi, calling("a"), hi)],
      overflow,
    },
    mistral: {
      "last-role": differing((prefix) => chat(hi, { ...said("Well"), prefix }), true, false),
      "role-order": [chat(...round(), said("Done"), hi), chat(...round(), hi)],
      "result-count": [chat(...round()), chat(...round(), answering("abcdef123"))],
      "empty-message": differing((content) => chat(hi, said(content), hi), "Hello", ""),
      "call-id": differing((id) => chat(...round(id)), "abcdef123", "call_1234"),
      "tool-name": differing((name) => withFunction({ name }), "read_file", "fs.read"),
      alternation: [chat(hi, said("Hello"), hi), chat(hi, hi)],
      overflow,
    },
  };
}

/** `first` is the server's reply to "Hi", which it stored. */
function responsesCases(first) {
  const [thought, message] = first?.output ?? [];
  const input = (...items) => ({ input: [hi, ...items] });
  const reference = (id) => ({ type: "item_reference", id });
  const calling = (call_id) => ({ type: "function_call", call_id, name: "f", arguments: "{}" });
  const answering = (call_id) => ({ type: "function_call_output", call_id, output: "ok" });
  const round = (id) => input(calling(id), answering(id));
  const whole = input(thought, message, hi);
  return {
    ...openaiSchemaCases((declared) => ({ ...input(), tools: [{ type: "function", ...declared }] })),
    "item-not-stored": differing((id) => input(reference(id), message, hi), thought?.id, "rs_gone"),
    "item-repeated": [whole, input(thought, message, message, hi)],
    "item-without-reasoning": [input({ ...message, id: undefined }, hi), input(message, hi)],
    "reasoning-without-item": [whole, input(thought, hi)],
    "call-id": differing((length) => round("c".repeat(length)), 64, 65),
    "result-without-call": [round("a"), input(answering("a"))],
    "call-without-result": [round("a"), input(calling("a"), hi)],
    overflow: differing((input) => ({ input }), "Hi", long),
  };
}

function anthropicCases(first) {
  const [thought, said] = first?.content ?? [];
  const chat = (...messages) => ({ messages });
  const user = (...content) => ({ role: "user", content });
  const assistant = (...content) => ({ role: "assistant", content });
  const text = (text, cache_control?) => ({ type: "text", text, cache_control });
  const marked = (ttl) => text("Hi", { type: "ephemeral", ttl });
  const calling = (id) => assistant({ type: "tool_use", id, name: "f", input: {} });
  const answer = (id) => ({ type: "tool_result", tool_use_id: id, content: "ok" });
  const rounds = (...ids) => chat(hi, ...ids.flatMap((id) => [calling(id), user(answer(id))]));
  const saying = (words) => chat(user(text(words)));
  const thinking = (block, opening = hi) => chat(opening, assistant(block, said), hi);
  const formatted = (a) => ({ ...chat(hi), output_config: { format: { schema: closed({ a }) } } });
  return {
    "lone-surrogate": differing(saying, "😀 \\ud83d", "😀".slice(0, 1)),
    "schema-root": differing(
      (input_schema) => ({ ...chat(hi), tools: [{ name: "f", input_schema }] }),
      object({}),
      { oneOf: [] },
    ),
    "output-keywords": differing(formatted, { type: "number" }, { type: "number", minimum: 0 }),
    "forced-tool": differing(
      (model) => ({ ...chat(hi), model, tool_choice: { type: "any" } }),
      "claude-sonnet-4-5",
      "claude-sonnet-5-5",
    ),
    "empty-message": [chat(hi, assistant(), hi), chat(user())],
    "empty-text": [chat(user(text("Hi"), text(" "))), saying(" ")],
    "call-id": differing(rounds, "toolu_1", "functions.f:0"),
    "call-id-repeated": [rounds("a", "b"), rounds("a", "a")],
    "result-without-call": [rounds("a"), chat(user(answer("a")))],
    "call-without-result": differing(
      (content) => chat(hi, calling("a"), user(...content)),
      [answer("a"), text("Go")],
      [text("Go"), answer("a")],
    ),
    signature: differing(thinking, thought, { ...thought, thinking: "Edited" }),
    "signature-prefix": differing(
      (opening) => thinking(thought, user(opening)),
      marked("5m"),
      text("A summary"),
    ),
    "mark-count": differing((length) => chat(user(...Array.from({ length }, () => marked("5m")))), 4, 5),
    "mark-place": differing(thinking, thought, { ...thought, cache_control: { type: "ephemeral" } }),
    "mark-order": differing((lives) => chat(user(...lives.map(marked))), ["1h", "5m"], ["5m", "1h"]),
    overflow: differing(saying, "Hi", long),
  };
}

function geminiCases(first) {
  const signed = first?.candidates[0].content.parts.at(-1).thoughtSignature;
  const chat = (...contents) => ({ contents });
  const user = (...parts) => ({ role: "user", parts });
  const model = (...parts) => ({ role: "model", parts });
  const hello = user({ text: "Hi" });
  const call = (thoughtSignature?) => ({ functionCall: { name: "f", args: {} }, thoughtSignature });
  const answer = { functionResponse: { name: "f", response: { content: "ok" } } };
  const round = (signature?) => [model(call(signature)), user(answer)];
  const declaring = (fields) => ({
    ...chat(hello),
    tools: [{ functionDeclarations: [{ name: "f", ...fields }] }],
  });
  return {
    "schema-pattern": differing(
      (parametersJsonSchema) => declaring({ parametersJsonSchema }),
      object({}),
      noControls,
    ),
    "schema-keywords": differing(
      (field) => declaring({ [field]: closed({}) }),
      "parametersJsonSchema",
      "parameters",
    ),
    "empty-message": [chat(hello), chat(hello, model(), hello)],
    "call-order": [chat(hello, ...round(signed)), chat(hello, model({ text: "Well" }), ...round(signed))],
    "result-without-call": [chat(hello, ...round(signed)), chat(hello, user(answer))],
    "result-count": differing(
      (answers) => chat(hello, model(call(signed), call()), user(...answers)),
      [answer, answer],
      [answer],
    ),
    "signature-missing": [chat(hello, ...round(), hello), chat(hello, ...round())],
    signature: differing((signature) => chat(hello, ...round(signature)), signed, "forged"),
    overflow: differing((text) => chat(user({ text })), "Hi", long),
  };
}

const CASES = {
  "openai-chat": () => chatCases()["openai-chat"],
  "openai-responses": responsesCases,
  anthropic: anthropicCases,
  gemini: geminiCases,
  mistral: () => chatCases().mistral,
};

describe.each(API_NAMES)("%s", (name) => {
  test.each(Object.keys(APIS[name].rules))(
    "refuses a request that breaks %s, and takes its twin",
    async (rule) => {
      const script = { reasoning: "Hm.", text: "Hello" };
      const api = standIn(name, { script, contextWindow: 1000, chatTemplate: rule === "alternation" });
      const post = (body) =>
        api.fetch(`http://127.0.0.1/v1/${PATHS[name]}`, { method: "POST", body: JSON.stringify(body) });
      const first = await post(CASES[name]().overflow[0]);
      const [accepted, refused] = CASES[name](await first.json())[rule];

      await post(accepted);
      expect(api.refusals).toEqual([]);
      const response = await post(refused);
      const { refusal } = api.requests.at(-1);
      expect(refusal?.rule).toBe(rule);
      expect(response.ok).toBe(false);
      const body = await response.json();
      expect(body.error?.message ?? body.message).toBe(refusal.message);
    },
  );
});
