/**
 * Some servers cut a long prompt down silently. Ollama keeps the system prompt and the newest messages that fit,
 * and counts each text part as a message; if those are still too long, it keeps their end. Either way it reports
 * the tokens that it kept, and that gives it away.
 */
import { WorkFailure } from "../errors.js";
import { sum } from "../support/data.js";
import { estimateText } from "../transcript/tokens.js";
import type { CallOptions, Model, PromptMessage } from "./model.js";
import { mayTruncate } from "./providers.js";
import type { Usage } from "./usage.js";

/** No tokenizer packs this many characters of ordinary text into a token. */
const IMPLAUSIBLE_CHARACTERS_PER_TOKEN = 8;
/** A shorter prompt fits the smallest context size in common use, 2,048 tokens. */
const MIN_CHARACTERS = 8_000;
/** Padding and rules do pack that well, so they are not counted. */
const FILLER = /[\s\p{P}\p{S}]{4,}/gu;
/** A prompt is cut to the context size or to half of it, give or take the few tokens kept from its start. */
const MIN_CUT = 1024;
const CUT_SLACK = 3;
const ESTIMATE_MARGIN = 1.5;
/** What a chat template puts around one call or result. */
const PART_TOKENS = 32;
const PADDING = "It only makes the message longer";
/** The least that all providers take. */
const MIN_OUTPUT_TOKENS = 16;

interface Counted {
  readonly request: CallOptions;
  readonly tokens: number;
}

/** Watches the counts of one growing prompt. Both methods fail with `prompt_truncated`. */
export class TruncationCheck {
  #first: Counted | undefined;
  #last: Counted | undefined;
  #most = 0;
  #isCounted = true;

  record(request: CallOptions, usage: Usage | undefined): void {
    const tokens = tokensRead(usage);
    // Some servers report zero for "not counted".
    this.#isCounted &&= tokens > 0;
    if (tokens === 0) return;
    if (isImplausible(request.prompt, tokens + (usage?.cachedInputTokens ?? 0))) throw truncated(tokens);
    this.#last = { request, tokens };
    this.#first ??= this.#last;
    this.#most = Math.max(this.#most, tokens);
  }

  /**
   * Where the counts leave a doubt, sends the last prompt again with a slightly longer input. The count grows only
   * if the server reads that input, and has room to spare.
   */
  async confirm(model: Model, send: (request: CallOptions) => Promise<Usage | undefined>): Promise<void> {
    if (!this.#first || !this.#last || !this.#isCounted || this.#most < MIN_CUT) return;
    if (!mayTruncate(model)) return;
    const { request, tokens } = this.#last;
    if (!mayHaveOutgrown(this.#first, request.prompt)) return;
    const usage = await send({
      ...request,
      prompt: padded(request.prompt),
      maxOutputTokens: MIN_OUTPUT_TOKENS,
    });
    if (tokensRead(usage) <= tokens) throw truncated(tokens);
  }
}

/** Some servers leave cached tokens out of the input. */
function tokensRead({ inputTokens = 0, cachedInputTokens = 0 }: Usage = {}): number {
  return inputTokens < cachedInputTokens ? inputTokens + cachedInputTokens : inputTokens;
}

function truncated(tokens: number): WorkFailure {
  const explanation = `The server read only ${tokens} tokens, and dropped the rest of the prompt. Raise its context size, or lower contextWindow`;
  return new WorkFailure({ stage: "inference", reason: "prompt_truncated" }, new Error(explanation));
}

/** Whether a context size lies between the first count and the most that `prompt` can hold. Sizes are round numbers. */
function mayHaveOutgrown({ request, tokens }: Counted, prompt: readonly PromptMessage[]): boolean {
  if ((tokens + CUT_SLACK) % MIN_CUT <= 2 * CUT_SLACK) return true;
  // Tool results may be written to defeat an estimate, but no token is smaller than a byte.
  const added = sum(prompt.slice(request.prompt.length), ({ content }) =>
    typeof content === "string"
      ? 0
      : Buffer.byteLength(JSON.stringify(content)) + content.length * PART_TOKENS,
  );
  const most = tokens + perhapsUncounted(request, tokens) + added;
  return [1000, 1024].some((step) => Math.floor(most / step) > Math.max(1, Math.floor(tokens / step)));
}

/** The input's tokens, if a server could have dropped it whole and the count is small enough for that. */
function perhapsUncounted({ prompt, tools }: CallOptions, tokens: number): number {
  const [input, notice] = prompt.find((message) => message.role === "user")!.content;
  if (!input || !notice) return 0;
  const own = estimateText(input.text);
  const rest = measure(prompt, estimateText) - own + estimateText(JSON.stringify(tools ?? []));
  return tokens > rest * ESTIMATE_MARGIN ? 0 : own * ESTIMATE_MARGIN;
}

function padded(prompt: readonly PromptMessage[]): PromptMessage[] {
  return prompt.map((message) => {
    if (message.role !== "user") return message;
    const [input, ...rest] = message.content;
    return { ...message, content: [{ ...input!, text: longer(input!.text) }, ...rest] };
  });
}

/** An input that is a JSON object stays one. */
function longer(input: string): string {
  const isObject = input.startsWith('{"') && input.endsWith("}");
  return isObject ? `${input.slice(0, -1)},"padding":"${PADDING}"}` : `${input} Padding: ${PADDING}.`;
}

/** Whether the count is so low that the server cannot have read the whole prompt. */
function isImplausible(prompt: readonly PromptMessage[], tokens: number): boolean {
  const plausible = Math.max(MIN_CHARACTERS, tokens * IMPLAUSIBLE_CHARACTERS_PER_TOKEN);
  return (
    measure(prompt, (text) => text.length) > plausible &&
    measure(prompt, (text) => text.replace(FILLER, " ").length) > plausible
  );
}

function measure(prompt: readonly PromptMessage[], size: (text: string) => number): number {
  return sum(prompt, (message) => {
    if (message.role === "system") return size(message.content);
    if (message.role === "user") return sum(message.content, (part) => size(part.text));
    return message.role === "tool" ? sum(message.content, (part) => size(part.output.value)) : 0;
  });
}
