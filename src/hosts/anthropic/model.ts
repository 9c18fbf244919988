import { writeBlock, type Block } from "../../formats/anthropic-blocks.js";
import { anthropicMessages } from "../../formats/anthropic-messages.js";
import type { CallOptions, Model, PromptMessage } from "../../inference/model.js";
import { partsOf, type ProviderOptions } from "../../transcript/message.js";
import { asFields, asReceived, requireClient, vendorModel, type Endpoint } from "../vendor-model.js";

export interface AnthropicClient {
  readonly messages: Endpoint;
}

/** The API has no default. Claude 3 takes no more than the lower figure. */
const MAX_TOKENS = 16_000;
const CLAUDE_3_MAX_TOKENS = 4096;

/** An `@anthropic-ai/sdk` client as a model for a rig. Where the SDK demands a stream, it gets one. */
export function fromAnthropic(client: AnthropicClient, modelId: string): Model {
  requireClient(client?.messages, "new Anthropic()", modelId);
  const maxTokens = modelId.includes("claude-3") ? CLAUDE_3_MAX_TOKENS : MAX_TOKENS;
  return vendorModel(modelId, {
    provider: "anthropic.messages",
    endpoint: client.messages,
    format: anthropicMessages,
    request: (options) => requestOf(options, maxTokens),
    isRefusal: ({ stop_reason }) => stop_reason === "refusal",
  });
}

/** Not every model takes a response schema, and the prompt holds it anyway. */
function requestOf(
  { prompt, tools, maxOutputTokens, temperature, providerOptions }: CallOptions,
  maxTokens: number,
) {
  const { thinking: asked, effort, ...fields } = asFields(providerOptions?.anthropic);
  const thinking = asked ? asFields(asked) : undefined;
  const system = prompt.filter(({ role }) => role === "system").flatMap(blocksOf);
  return {
    max_tokens: (maxOutputTokens ?? maxTokens) + Number(thinking?.budget_tokens ?? 0),
    ...(system.length > 0 && { system }),
    messages: prompt
      .filter(({ role }) => role !== "system")
      .map((message) => ({
        role: message.role === "assistant" ? "assistant" : "user",
        content: blocksOf(message),
      }))
      .filter(({ content }) => content.length > 0),
    tools: tools?.map((tool) => ({
      name: tool.name,
      description: tool.description,
      input_schema: tool.inputSchema,
      ...markOf(tool),
    })),
    temperature,
    thinking,
    ...(effort !== undefined && { output_config: { effort } }),
    ...fields,
  };
}

/** A mark on a message goes on its last block. */
function blocksOf(message: PromptMessage): Block[] {
  const blocks =
    asReceived<{ content: Block[] }>(message)?.[0]?.content ??
    partsOf(message).flatMap((part) => {
      const block = writeBlock(part);
      return block ? [{ ...block, ...markOf(part) }] : [];
    });
  return blocks.map((block, at) => (at === blocks.length - 1 ? { ...markOf(message), ...block } : block));
}

function markOf(holder: object): Pick<Block, "cache_control"> {
  const mark = (holder as { providerOptions?: ProviderOptions }).providerOptions?.anthropic?.cacheControl;
  return mark ? { cache_control: mark } : {};
}
