// The providers' prompt caches. Each is a `meter` for a stand-in: it says what a request would read and
// write, and its `remember()` is called only if the request is accepted. Nothing expires, because a transcript
// has no times. Both count with OpenAI's tokenizer, since Anthropic's is not public.
import { encode } from "gpt-tokenizer";
import { blocksInOrder, canonical } from "../../test/strict/apis/anthropic-prefix.js";
import { partOf } from "../../test/strict/apis/anthropic.js";
import { blocksOf, partText } from "../../test/strict/wire.js";

const MIN_CACHED_TOKENS = 1024;
const LOOK_BACK_BLOCKS = 20;

const encoded = new Map();

export function tokensOf(text) {
  if (!encoded.has(text)) encoded.set(text, encode(text, { disallowedSpecial: new Set() }));
  return encoded.get(text);
}

/** A tree of the prefixes seen so far. `tokens` are a node's own, and `end` counts those before it too. */
const newNode = (tokens = [], start = 0) => ({ tokens, end: start + tokens.length, next: new Map() });

/** The node of each `[key, text]` in turn. */
function walk(root, segments) {
  let node = root;
  return segments.map(([key, text]) => {
    if (!node.next.has(key)) node.next.set(key, newNode(tokensOf(text), node.end));
    return (node = node.next.get(key));
  });
}

/** Writes only at a mark, and reads only what was written at most 20 blocks before one. */
export function anthropicCache() {
  const root = newNode();
  return (_, body) => {
    const { model, tool_choice = { type: "auto" }, thinking, output_config } = body;
    const blocks = blocksInOrder(body);
    const firstMessage = blocks.findIndex(({ path }) => path.startsWith("messages"));
    const schema = JSON.stringify(output_config?.format?.schema) ?? "";
    const nodes = walk(
      root,
      blocks.map(({ role, block }, at) => {
        const settings = at === firstMessage && { tool_choice, thinking, output_config };
        return [
          canonical([model, settings, role, block]),
          (settings ? schema : "") + partText(partOf(block)),
        ];
      }),
    );
    const isMarked = (at) =>
      blocks[at].block.cache_control || (body.cache_control && at === blocks.length - 1);
    const marks = [...nodes.keys()].filter((at) => isMarked(at) && nodes[at].end >= MIN_CACHED_TOKENS);
    const inReach = marks.flatMap((at) => nodes.slice(Math.max(0, at + 1 - LOOK_BACK_BLOCKS), at + 1));
    const cacheRead = Math.max(0, ...inReach.filter(({ isCached }) => isCached).map(({ end }) => end));
    return {
      inputTokens: nodes.at(-1).end,
      cacheRead,
      cacheWrite: (nodes[marks.at(-1)]?.end ?? 0) - cacheRead,
      remember: () => marks.forEach((at) => (nodes[at].isCached = true)),
    };
  };
}

/** Reads the longest run of tokens that an earlier request with the same cache key started with. */
export function openaiCache() {
  const root = newNode();
  return ({ prompt, tools = [], responseFormat }, { model, prompt_cache_key }) => {
    const texts = [
      ...tools.map(partText),
      JSON.stringify(responseFormat) ?? "",
      ...prompt.flatMap(({ role, content }) => [role, ...blocksOf(content).map(partText)]),
    ];
    const nodes = walk(root, [[`${model} ${prompt_cache_key}`, ""], ...texts.map((text) => [text, text])]);
    const known = nodes.findLastIndex(({ isCached }) => isCached);
    const { end, next } = nodes[known] ?? newNode();
    const rivals = [...next.values()].filter(({ isCached }) => isCached);
    const common =
      end + Math.max(0, ...rivals.map(({ tokens }) => commonLength(tokens, nodes[known + 1]?.tokens ?? [])));
    return {
      inputTokens: nodes.at(-1).end,
      cacheRead: common >= MIN_CACHED_TOKENS ? common : 0,
      cacheWrite: 0,
      remember: () => nodes.forEach((node) => (node.isCached = true)),
    };
  };
}

function commonLength(a, b) {
  const differs = a.findIndex((token, at) => token !== b[at]);
  return differs < 0 ? a.length : differs;
}
