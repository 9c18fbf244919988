/** A request as Anthropic reads it: tools, then system, then messages. Signatures and caches cover a prefix of it. */
import { createHash } from "node:crypto";
import { blocksOf } from "../wire.js";

export const isThinking = ({ type }) => type === "thinking" || type === "redacted_thinking";

/** `{ role, path, block }` for every block of a request. */
export function blocksInOrder({ tools = [], system, messages }) {
  const placed = (role, path, blocks) => blocks.map((block, at) => ({ role, path: `${path}.${at}`, block }));
  return [
    ...placed("tools", "tools", tools),
    ...placed("system", "system", blocksOf(system)),
    ...messages.flatMap(({ role, content }, at) => placed(role, `messages.${at}.content`, blocksOf(content))),
  ];
}

const digest = (text) => createHash("sha256").update(text).digest("hex").slice(0, 32);

/** Neither a cache mark nor the order of keys is content, and clients differ in both. */
export const canonical = (value) =>
  JSON.stringify(value, (key, inner) => {
    if (key === "cache_control") return undefined;
    if (inner?.constructor !== Object) return inner;
    return Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)));
  });

/** Each thinking block with the digest of what precedes it, and the digest of the whole. */
export function bindings(body) {
  const thoughts = [];
  let prefix = "";
  for (const { role, path, block } of blocksInOrder(body)) {
    if (isThinking(block)) thoughts.push({ path, block, prefix });
    else prefix = digest(prefix + role + canonical(block));
  }
  return { thoughts: thoughts.filter(({ block }) => block.type === "thinking"), whole: prefix };
}

export const sign = (thinking, prefix = "") => digest(thinking) + prefix;
