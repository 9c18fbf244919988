/** The messages of Anthropic's API. A user message with both results and words is two messages of ours. */
import { isSummary } from "../conversation/additions.js";
import { partsOf, type Message } from "../transcript/message.js";
import {
  isHosted,
  readBlock,
  readContent,
  writeBlock,
  type Block,
  type Content,
} from "./anthropic-blocks.js";
import { formatOf, remainsOf, type Piece } from "./dialect.js";
import type { Events, Format, Step } from "./format.js";
import * as parts from "./parts.js";

export interface AnthropicMessage {
  readonly role: string;
  readonly content?: unknown;
}

interface InputCounts {
  readonly input_tokens?: number | null;
  readonly cache_creation_input_tokens?: number | null;
  readonly cache_read_input_tokens?: number | null;
}

export interface AnthropicReply {
  readonly content?: readonly { readonly type: string }[];
  readonly stop_reason?: string | null;
  readonly usage?: InputCounts & {
    readonly output_tokens?: number;
    readonly iterations?: readonly (InputCounts & { readonly type: string })[] | null;
  };
}

interface Fields extends AnthropicMessage {
  content: Content;
  clear_at?: string | null;
  tool_calls?: unknown;
}

interface Event {
  type: string;
  index: number;
  message?: AnthropicReply;
  content_block?: Block;
  delta?: Record<string, unknown>;
  usage?: object;
}

const isResult = (block: Block | undefined) => block?.type === "tool_result";

function* split(history: readonly Fields[]): Generator<Piece<Fields>> {
  for (const [at, item] of history.entries()) {
    const blocks = Array.isArray(item?.content) ? (item.content as Block[]) : [];
    if (blocks.some(isResult) && !blocks.every(isResult)) {
      yield { at, items: [{ ...item, content: blocks.filter(isResult) }] };
      yield { at, items: [{ ...item, content: blocks.filter((block) => !isResult(block)) }] };
    } else yield { at, items: [item] };
  }
}

function read({ at, items }: Piece<Fields>): Message {
  const { role, content, clear_at, tool_calls } = parts.requireObject(items[0], at);
  if (tool_calls) parts.refuseForeign(at, "tool_calls");
  if (role !== "user" && role !== "assistant" && role !== "system") parts.refuseRole(at, role);
  const said = readContent(content, at);
  const isResults = role === "user" && said[0]?.type === "tool-result";
  const message = parts.message(isResults ? "tool" : role, said);
  return clear_at === "next_user_message"
    ? { ...message, providerOptions: { anthropic: { clearAt: clear_at } } }
    : message;
}

function change({ at, items }: Piece<Fields>, shown: Message): Fields[] {
  const item = items[0]!;
  const content = parts.blocksOf(item.content, at).flatMap((block) => {
    const own = readBlock(block, at);
    const left = remainsOf(own, shown);
    if (!left) return [];
    const text = isResult(block) ? parts.clippedText(own, left) : undefined;
    return [text === undefined ? block : { ...block, content: text }];
  });
  return [{ ...item, content }];
}

function write(message: Message): Fields[] {
  const content = partsOf(message).flatMap((part) => writeBlock(part) ?? []);
  return content.length > 0 ? [{ role: message.role === "tool" ? "user" : message.role, content }] : [];
}

const format = formatOf({ split, read, change, write });

/** A system message cannot open a request here, so those that a view puts first go behind its summary. */
function apply(plan: readonly Step[], history: readonly Fields[]): Fields[] {
  const at = plan.findIndex((step) => step.kind === "add" && isSummary(step.message));
  const view = format.apply(plan, history);
  const front = view.slice(0, at + 1);
  const isSystem = ({ role }: Fields) => role === "system";
  return [...front.filter((item) => !isSystem(item)), ...front.filter(isSystem), ...view.slice(at + 1)];
}

function inputTokensOf(usage: InputCounts | undefined): number | undefined {
  if (typeof usage?.input_tokens !== "number") return undefined;
  return usage.input_tokens + (usage.cache_creation_input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0);
}

/** With a tool that Anthropic runs, the count is a sum over several passes, of which only the first is our view. */
function tokensSent({ content = [], usage }: AnthropicReply): number | undefined {
  if (content.some(({ type }) => type === "compaction")) return undefined;
  const first = usage?.iterations?.[0];
  if (first) return first.type === "message" ? inputTokensOf(first) : undefined;
  return content.some(isHosted) ? undefined : inputTokensOf(usage);
}

const events: Events<AnthropicReply, Event> = {
  isPrelude: ({ type }) => type === "message_start" || type === "ping",
  assemble(all) {
    const opening = all.find(({ message }) => message)?.message;
    if (!opening || !all.some(({ type }) => type === "message_stop")) return undefined;
    const blocks: Record<string, unknown>[] = [];
    const ending = all.findLast(({ type }) => type === "message_delta");
    for (const { type, index, content_block, delta } of all) {
      if (type === "content_block_start") blocks[index] = { ...content_block };
      if (type === "content_block_delta") extend(blocks[index]!, delta!);
    }
    const content = blocks.map(({ partial_json: json, ...block }) =>
      json ? { ...block, input: parts.readArguments(json) } : block,
    );
    const counts = Object.entries(ending?.usage ?? {}).filter(([, count]) => count !== null);
    const usage = { ...opening.usage, ...Object.fromEntries(counts) };
    return { ...ending?.delta, content, usage } as unknown as AnthropicReply;
  },
};

/** Each text of a delta goes on the end of the block's field of that name. */
function extend(block: Record<string, unknown>, { type: _type, ...fields }: Record<string, unknown>): void {
  for (const [field, text] of Object.entries(fields)) {
    if (typeof text === "string") block[field] = ((block[field] as string | null) ?? "") + text;
  }
}

export const anthropicMessages: Format<AnthropicMessage, AnthropicReply> = {
  ...format,
  apply,
  readReply: ({ content = [], stop_reason, usage }) => ({
    messages: content.length > 0 ? [{ role: "assistant", content }] : [],
    isCutOff: !["end_turn", "stop_sequence", "tool_use"].includes(stop_reason ?? "end_turn"),
    inputTokens: tokensSent({ content, usage }),
    outputTokens: usage?.output_tokens,
    cachedInputTokens: usage?.cache_read_input_tokens ?? undefined,
  }),
  events,
};
