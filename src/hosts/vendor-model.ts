/** A vendor's own client as a model for a rig. It reads and writes messages with that vendor's format. */
import { DefinitionError } from "../errors.js";
import type { Format } from "../formats/format.js";
import type { CallOptions, Model, PromptMessage } from "../inference/model.js";
import { streamParts, type ModelResult } from "../inference/stream.js";
import { partsOf, toolCallsOf, type Message } from "../transcript/message.js";

/** A part of a client, such as `client.messages`. `never` lets each version of an SDK keep its own types. */
export interface Endpoint {
  create(body: never, options: never): PromiseLike<unknown>;
}

export interface Api<Item, Reply> {
  readonly provider: string;
  readonly endpoint: Endpoint;
  readonly format: Format<Item, Reply>;
  request(options: CallOptions, stream: boolean): object;
  /** A failure that came with status 200. */
  failureOf?(reply: Reply): Error | undefined;
  isRefusal(reply: Reply): boolean;
}

export function requireClient(endpoint: Endpoint | undefined, example: string, modelId: unknown): void {
  if (typeof endpoint?.create !== "function") {
    throw new DefinitionError("client", `must be a client, such as ${example}`);
  }
  if (typeof modelId !== "string" || modelId === "") {
    throw new DefinitionError("model", "must be a model's name");
  }
}

export function vendorModel<Item, Reply>(
  modelId: string,
  api: Api<Item, Reply>,
): Required<Omit<Model, "neverTruncates">> {
  const { provider, endpoint, format } = api;

  function create(options: CallOptions, stream: boolean) {
    const body = { model: modelId, ...api.request(options, stream), ...(stream && { stream }) };
    // The hustle decides on retries.
    return endpoint.create(body as never, { maxRetries: 0, signal: options.abortSignal } as never);
  }

  function resultOf(reply: Reply): ModelResult {
    const failure = api.failureOf?.(reply);
    if (failure) throw failure;
    const { messages, isCutOff, ...usage } = format.readReply(reply);
    const parts = [...format.read(messages)].flatMap((message) => partsOf(message as Message));
    const callIds = parts.flatMap((part) => (part.type === "tool-call" ? [part.toolCallId] : []));
    const providerMetadata = { vendor: { messages, callIds } };
    const content = parts.flatMap((part): ModelResult["content"] => {
      if (part.type === "tool-call") return [{ ...part, providerMetadata }];
      return part.type === "text" || part.type === "reasoning" ? [{ type: part.type, text: part.text }] : [];
    });
    if (api.isRefusal(reply)) return { content, usage, finishReason: "content-filter" };
    return { content, usage, finishReason: isCutOff ? "length" : "stop" };
  }

  return {
    specificationVersion: "v2",
    provider,
    modelId,
    doGenerate: async (options: CallOptions) => resultOf((await create(options, false)) as Reply),
    async doStream(options: CallOptions) {
      const events: unknown[] = [];
      for await (const event of (await create(options, true)) as AsyncIterable<unknown>) {
        const error = format.events!.errorOf?.(event);
        if (error) return { stream: [{ type: "error", error }] };
        events.push(event);
      }
      const reply = format.events!.assemble(events);
      return { stream: reply ? streamParts(resultOf(reply)) : [] };
    },
  };
}

/** A reply goes back as the vendor made it, signatures and all, unless its calls had to be mended. */
export function asReceived<Item>(message: PromptMessage): Item[] | undefined {
  if (message.role !== "assistant") return undefined;
  const calls = toolCallsOf(message);
  const kept = calls[0]?.providerOptions?.vendor as { messages: Item[]; callIds: string[] } | undefined;
  const isIntact = calls.every(
    ({ toolCallId, input }, at) =>
      toolCallId === kept?.callIds[at] && !("malformedArguments" in (input as object)),
  );
  return isIntact ? kept?.messages : undefined;
}

/** The AI SDK's provider options as fields of a request: `promptCacheKey` is `prompt_cache_key`. */
export function asFields(options: object = {}): Record<string, unknown> {
  const rename = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [rename(name), value]));
}
