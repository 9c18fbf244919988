/** Model middleware. No hook runs after an overflow, and none is sure to run after a reply, so both are met here. */
import type { LanguageModelMiddleware, ModelMessage } from "ai";
import { convertToLanguageModelPrompt } from "ai/internal";
import { modelMessages } from "../../formats/model-messages.js";
import { Assembly, type StreamPart } from "../../inference/stream.js";
import { readUsage } from "../../inference/usage.js";
import type { Call } from "../../supervisor/call.js";
import type { Session } from "../../supervisor/session.js";
import type { AdapterOptions } from "../adapter-options.js";
import { HostLoop } from "../host-loop.js";
import { recallToolAmong } from "./recall-tool.js";
import { repeatable, type Params } from "./repeatable.js";
import type { Reply } from "./reply.js";

type Wrapped = Parameters<NonNullable<LanguageModelMiddleware["wrapStream"]>>[0];
type Streamed = Awaited<ReturnType<Wrapped["doStream"]>>;
type Part = Streamed["stream"] extends ReadableStream<infer Item> ? Item : never;

/** Stream parts that show the user nothing. */
const PRELUDE = ["stream-start", "response-metadata", "raw", "text-start", "reasoning-start"];

interface Sent {
  readonly call: Call;
  /** What the call handed over, and the view of it that the request was made from. */
  readonly history: readonly ModelMessage[];
  readonly view: readonly { role: string }[];
}

/** For one step of `hustleHooks`. */
export function stepMiddleware(
  step: Sent & { reply: Reply; onReply(): Promise<void> },
): LanguageModelMiddleware {
  const { reply } = step;
  return {
    async wrapGenerate(wrapped) {
      const result = await generate(step, wrapped);
      reply.result = result;
      reply.isOver = true;
      await step.onReply();
      return result;
    },

    async wrapStream(wrapped) {
      const result = await stream(step, wrapped);
      const assembly = new Assembly();
      reply.result = assembly.result;
      const listening = new TransformStream<Part, Part>({
        async transform(part, controller) {
          assembly.add(part as StreamPart);
          reply.isOver ||= part.type === "finish";
          if (part.type === "finish") await step.onReply();
          controller.enqueue(part);
        },
        flush: () => void (reply.isOver = true),
      });
      return { ...result, stream: result.stream.pipeThrough(listening) };
    },
  };
}

/**
 * Model middleware that compacts and retries after a context-overflow error. `hustleHooks` does that by itself;
 * use this when you pass `await loop.context()` as the messages by hand.
 */
export function overflowMiddleware(
  session: Session,
  options?: Pick<AdapterOptions, "loop">,
): LanguageModelMiddleware {
  const host = new HostLoop(session, { loop: options?.loop });
  const sent = () => ({ call: host.begin(), history: [], view: host.loop.messages });
  return {
    wrapGenerate: (wrapped) => generate(sent(), wrapped),
    wrapStream: (wrapped) => stream(sent(), wrapped),
  };
}

function generate(sent: Sent, wrapped: Wrapped) {
  return retrying(sent, wrapped, async (params) => {
    const result = await wrapped.model.doGenerate(params);
    sent.call.answered(repeatable(wrapped.model, params, result.usage, false), readUsage(result.usage));
    return result;
  });
}

async function stream(sent: Sent, wrapped: Wrapped): Promise<Streamed> {
  const { call } = sent;
  const isOverflow = (part: Part) => part.type === "error" && call.isOverflow(part.error);
  const { result, prelude, params } = await retrying(sent, wrapped, async (params) => {
    const result = await wrapped.model.doStream(params);
    // Some servers answer 200 and then report the overflow. Until something has been shown, it can be sent again.
    const prelude = await readPrelude(result.stream);
    const first = prelude.at(-1);
    if (first?.type !== "error" || !isOverflow(first)) return { result, prelude, params };
    await result.stream.cancel();
    throw first.error;
  });
  const pass = async (part: Part, controller: TransformStreamDefaultController<Part>) => {
    if (isOverflow(part)) await call.shrink(wrapped.params.abortSignal);
    if (part.type === "finish") {
      call.answered(repeatable(wrapped.model, params, part.usage, true), readUsage(part.usage));
    }
    controller.enqueue(part);
  };
  const passing = new TransformStream<Part, Part>({
    async start(controller) {
      for (const part of prelude) await pass(part, controller);
    },
    transform: pass,
  });
  return { ...result, stream: result.stream.pipeThrough(passing) };
}

/** Up to and including the first part that shows something. */
async function readPrelude(parts: ReadableStream<Part>): Promise<Part[]> {
  const prelude: Part[] = [];
  for await (const part of parts.values({ preventCancel: true })) {
    prelude.push(part);
    if (!PRELUDE.includes(part.type)) break;
  }
  return prelude;
}

function retrying<T>(
  { call, history, view }: Sent,
  { model, params }: Wrapped,
  send: (params: Params) => PromiseLike<T>,
): Promise<T> {
  const { prompt, abortSignal } = params;
  call.offersRecall(recallToolAmong(params.tools));
  // What precedes the view's own system messages came from the call's `instructions`.
  const instructions = prompt.slice(0, Math.max(0, leadingSystem(prompt) - leadingSystem(view)));
  return call.retrying(
    () => send(params),
    async (plan) => {
      const smaller = await convertToLanguageModelPrompt({
        prompt: { instructions: undefined, messages: modelMessages.apply(plan, history) as ModelMessage[] },
        supportedUrls: await model.supportedUrls,
        download: undefined,
        abortSignal,
        provider: model.provider.split(".")[0],
      });
      return send({ ...params, prompt: [...instructions, ...smaller] });
    },
    abortSignal,
  );
}

function leadingSystem(messages: readonly { role: string }[]): number {
  const end = messages.findIndex(({ role }) => role !== "system");
  return end < 0 ? messages.length : end;
}
