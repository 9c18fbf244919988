/**
 * A hosted API that refuses what the real one refuses, and otherwise answers from a script.
 *
 * Each file in `apis/` holds one API's table of rules and its wire format. A rule names its source, and
 * yields the server's message, in the source's words where it quotes them. Sources that start with "@" or
 * "openai/" are files of that npm package.
 */
import { APICallError, generateText } from "ai";
import { scriptedModel } from "hustle-runtime/testing";
import { anthropic } from "./apis/anthropic.js";
import { gemini } from "./apis/gemini.js";
import { mistral } from "./apis/mistral.js";
import { openaiChat } from "./apis/openai-chat.js";
import { openaiResponses } from "./apis/openai-responses.js";
import { countTokens } from "./wire.js";

export const APIS = {
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  anthropic,
  gemini,
  mistral,
};
export const API_NAMES = Object.keys(APIS);

/**
 * - `script` is that of `scriptedModel`, except that call ids and input tokens are the server's own.
 * - `waived` names rules that are not to be enforced.
 * - `backend` is any other model to answer in its place, and `record: false` keeps `requests` empty.
 * - `meter(call, body)` returns the `{ inputTokens, cacheRead?, cacheWrite? }` of a request: the script's `usage`.
 * - `zeroRetention` makes OpenAI Responses store nothing; `chatTemplate` makes Mistral demand alternation.
 */
export function standIn(name, options = {}) {
  const api = APIS[name];
  const {
    script = "Done.",
    backend = scriptedModel(script, { record: false }),
    meter = countTokens,
  } = options;
  const server = { contextWindow: 200_000, ...options, stored: new Map(), issued: new Map(), serial: 0 };
  const requests = [];

  async function fetch(input, init) {
    const request = new Request(input, init);
    const { pathname } = new URL(request.url);
    if (!api.path.test(pathname)) return refuse({ status: 404, message: `No route for ${pathname}` });
    const body = await request.json();
    const call = api.read(body, server);
    const usage = meter(call, body);
    const refusal = firstRefusal(api.rules, body, { ...server, inputTokens: usage.inputTokens });
    if (options.record !== false) requests.push({ body, refusal, ...usage });
    if (refusal) return refuse(refusal);

    let result;
    try {
      result = await backend.doGenerate({ ...call, usage, abortSignal: request.signal });
    } catch (error) {
      request.signal.throwIfAborted();
      return refuse({ status: error.statusCode ?? 500, message: error.message });
    }
    const response = api.write(readResult(result, usage), body, server);
    const streams = body.stream || pathname.endsWith(":streamGenerateContent");
    return streams ? eventStream(api.events(response)) : Response.json(response);
  }

  function refuse(refusal) {
    const { status, rule = "" } = refusal;
    return Response.json(api.error(refusal), { status, headers: { "x-rule": rule } });
  }

  const model = api.connect({ fetch, apiKey: "test", baseURL: "http://127.0.0.1/v1" }, options.modelId);

  return {
    fetch,
    /** The vendor's AI SDK provider package, talking to this stand-in. */
    model,
    /** `{ body, inputTokens, refusal? }` for each request, refused or not. */
    requests,
    /** The items that the provider has kept, by id. */
    stored: server.stored,
    get refusals() {
      return requests.flatMap(({ refusal }) => (refusal ? `${refusal.rule}: ${refusal.message}` : []));
    },

    /** Sends AI SDK messages. `reply` holds the messages to append, signatures included. */
    async send(messages, settings) {
      try {
        const result = await generateText({
          model,
          messages,
          allowSystemInMessages: true,
          maxRetries: 0,
          ...settings,
        });
        return { accepted: true, reply: result.responseMessages };
      } catch (error) {
        // The AI SDK checks some pairings itself, and then sends nothing.
        const rule = APICallError.isInstance(error) ? error.responseHeaders?.["x-rule"] : "ai-sdk";
        if (!rule) throw error;
        return { accepted: false, rule, message: error.message };
      }
    },
  };
}

function firstRefusal(rules, body, server) {
  for (const [rule, { check, status = 400, code }] of Object.entries(rules)) {
    const [message] = server.waived?.includes(rule) ? [] : check(body, server);
    if (message) return { rule, status, code, message };
  }
  return undefined;
}

function readResult({ content, finishReason, usage }, input) {
  const all = (type) => content.filter((part) => part.type === type);
  const joined = (type) =>
    all(type)
      .map(({ text }) => text)
      .join("");
  return {
    text: joined("text"),
    reasoning: joined("reasoning"),
    calls: all("tool-call").map(({ toolName, input }) => ({ name: toolName, arguments: input })),
    finish: finishReason.unified,
    usage: { cacheRead: 0, cacheWrite: 0, ...input, outputTokens: usage.outputTokens.total },
  };
}

function eventStream(events) {
  const frames = events.map((event) => {
    const data = typeof event === "string" ? event : JSON.stringify(event);
    return `${event.type ? `event: ${event.type}\n` : ""}data: ${data}\n\n`;
  });
  return new Response(frames.join(""), { headers: { "content-type": "text/event-stream" } });
}
