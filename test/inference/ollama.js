/**
 * Ollama's handling of a prompt that exceeds its context size, after `server/prompt.go` and `openai/openai.go`:
 * each text part is a message; the system messages and the last message always stay; earlier ones stay, newest
 * first, while they fit. Its runner then cuts from the front what is still too long: to the context size or, in
 * later versions, to about half of it. The count that it reports is of what remains.
 */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { decode, encode } from "gpt-tokenizer";
import { chatCompletion } from "../support/loopback.js";

const KEPT_FROM_START = 4;

/** `reply` turns a request into the assistant's message. `seen` holds what the model was shown each time, and its size. */
export function ollama({ contextSize, cutsToHalf = false, reply }) {
  const seen = [];
  async function fetch(_url, init) {
    const body = JSON.parse(init.body);
    const [system, ...messages] = body.messages.flatMap(split);
    const render = (from) =>
      encode([system, JSON.stringify(body.tools ?? ""), ...messages.slice(from), "<assistant>"].join("\n"));
    let from = messages.length - 1;
    while (from > 0 && render(from - 1).length <= contextSize) from--;
    let tokens = render(from);
    if (tokens.length > contextSize) {
      const tail = (contextSize - KEPT_FROM_START) / (cutsToHalf ? 2 : 1);
      tokens = [...tokens.slice(0, KEPT_FROM_START), ...tokens.slice(-tail)];
    }
    seen.push({ text: decode(tokens), tokens: tokens.length });
    const usage = { prompt_tokens: tokens.length, completion_tokens: 20 };
    return Response.json({ ...chatCompletion(reply(body)), usage });
  }
  const provider = createOpenAICompatible({ name: "ollama", baseURL: "http://127.0.0.1/v1", fetch });
  return { model: provider("qwen"), seen };
}

function split({ role, content, tool_calls: calls }) {
  const texts = Array.isArray(content) ? content.map(({ text }) => text) : [content ?? ""];
  return texts.map((text) => `<${role}>${text}${calls ? JSON.stringify(calls) : ""}`);
}
