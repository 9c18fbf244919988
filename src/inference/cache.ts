/** How a prompt that grows at its end is made cheap on providers that cache only when they are asked to. */
import type { ProviderOptions, TextPart } from "../transcript/message.js";
import type { CachePlan, CallOptions, PromptMessage } from "./model.js";

type Adapt = (request: CallOptions) => CallOptions;

/** Anthropic refuses a mark of a long life after one of a short life, so the user's own sets that of ours. */
export const anthropicMarks: Adapt = (request) => {
  const cacheControl = request.providerOptions?.anthropic?.cacheControl ?? { type: "ephemeral" };
  return marked(request, { anthropic: { cacheControl } }, (content) => [{ role: "user", content }]);
};

/** Bedrock's package reads a mark only on a message, and joins neighbouring messages again. */
export const bedrockMarks: Adapt = (request) =>
  marked(request, { bedrock: { cachePoint: { type: "default" } } }, (parts) =>
    parts.map(({ providerOptions, ...part }) => ({ role: "user", content: [part], providerOptions })),
  );

/** Marks the system prompt, and cuts the input, which is the first text of the first user message, into its blocks. */
function marked(
  request: CallOptions,
  mark: ProviderOptions,
  toMessages: (parts: TextPart[]) => PromptMessage[],
): CallOptions {
  const [system, first, ...rest] = request.prompt;
  if (!request.cache || system?.role !== "system" || first?.role !== "user") return request;
  const [input, ...after] = first.content;
  const parts = [...blocksOf(input!.text, request.cache, mark), ...after];
  return { ...request, prompt: [{ ...system, providerOptions: mark }, ...toMessages(parts), ...rest] };
}

function blocksOf(text: string, { cuts, marks }: CachePlan, mark: ProviderOptions): TextPart[] {
  return [...cuts, text.length].map((end, at) => ({
    type: "text",
    text: text.slice(cuts[at - 1] ?? 0, end),
    ...(marks.includes(end) && { providerOptions: mark }),
  }));
}
