/** `hustle-runtime/ai-sdk`, for `ai` 7. */
import { wrapLanguageModel } from "ai";
import type { LanguageModel, LanguageModelMiddleware, ModelMessage, ToolApprovalStatus, ToolSet } from "ai";
import { convertToLanguageModelPrompt } from "ai/internal";
import { z } from "zod";
import * as is from "../definition/options.js";
import type { Message, Session } from "../index.js";
import { pair } from "../transcript/pairing.js";
import { Harness, harnessShape, type HarnessOptions } from "./harness.js";

export interface HookOptions extends HarnessOptions {
  /** The AI SDK does not pass its `abortSignal` to these hooks, so give it here too. */
  signal?: AbortSignal;
}

interface Step {
  model: LanguageModel;
  stepNumber: number;
  initialMessages: ModelMessage[];
  responseMessages: ModelMessage[];
  experimental_steeringMessages?: ModelMessage[];
}

interface Approval {
  toolCall: { toolCallId: string; toolName: string; input: unknown };
  tools: ToolSet | undefined;
  toolsContext: Record<string, unknown>;
  messages: ModelMessage[];
}

export interface HustleHooks {
  prepareStep(this: void, step: Step): Promise<{ model: LanguageModel; messages: ModelMessage[] }>;
  toolApproval(this: void, approval: Approval): Promise<ToolApprovalStatus>;
  onStepEnd(
    this: void,
    step: { usage: { inputTokens?: number }; response: { messages: readonly ModelMessage[] } },
  ): Promise<void>;
}

const hookOptions = is
  .options({ ...harnessShape, signal: z.instanceof(AbortSignal).optional() })
  .prefault({});

/** Options to spread into `generateText`, `streamText` or `ToolLoopAgent`. They serve one call at a time. */
export function hustleHooks(session: Session, options?: HookOptions): HustleHooks {
  const { signal, ...shared } = is.parseOptions(hookOptions, options);
  const harness = new Harness(session, shared);
  const middleware = retryingOverflow(harness);
  let history: ModelMessage[] = [];
  let steering: { after: number; messages: ModelMessage[] }[] = [];

  return {
    // The step's own `messages` would be the last step's compacted view, so the whole is put together anew.
    async prepareStep({
      model,
      stepNumber,
      initialMessages,
      responseMessages,
      experimental_steeringMessages: steered,
    }) {
      const after = responseMessages.length;
      steering = stepNumber === 0 ? [] : steering.filter((earlier) => earlier.after < after);
      if (steered) steering.push({ after, messages: [...steered] });
      history = [...initialMessages, ...responseMessages];
      for (const late of steering.toReversed()) {
        history.splice(initialMessages.length + late.after, 0, ...late.messages);
      }
      await harness.sync(history);
      const messages = await harness.loop.context({ signal });
      return {
        messages,
        model: typeof model === "string" ? model : wrapLanguageModel({ model, middleware }),
      };
    },

    async toolApproval(approval) {
      const { toolCallId, toolName, input } = approval.toolCall;
      const action = { toolCallId, toolName, input };
      if (!harness.reviews(action)) {
        return (await toolWantsApproval(approval)) ? "user-approval" : "not-applicable";
      }
      // The AI SDK asks again once a person has approved, and then runs the tool unless it is denied.
      if (harness.onAsk === "ask" && hasJustBeenAnswered(approval)) return "user-approval";
      const reason = await harness.objection(action, history as Message[], signal);
      if (reason === undefined) return "not-applicable";
      return harness.onAsk === "deny" ? { type: "denied", reason } : { type: "user-approval", reason };
    },

    async onStepEnd({ usage, response }) {
      harness.loop.reportUsage(usage);
      await harness.sync([...history, ...response.messages]);
    },
  };
}

/**
 * Model middleware that compacts and retries once after a context-overflow error. `hustleHooks` adds it by
 * itself; use this when you pass `await loop.context()` as the messages by hand.
 */
export function overflowMiddleware(
  session: Session,
  options?: Pick<HarnessOptions, "loop">,
): LanguageModelMiddleware {
  return retryingOverflow(new Harness(session, { loop: options?.loop }));
}

type WrappedCall = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];

function retryingOverflow(harness: Harness): LanguageModelMiddleware {
  async function attempt<T>(
    { model, params }: WrappedCall,
    send: (params: WrappedCall["params"]) => PromiseLike<T>,
  ): Promise<T> {
    try {
      return await send(params);
    } catch (error) {
      // What precedes the view's own system messages came from the call's `instructions`.
      const instructions = params.prompt.slice(
        0,
        Math.max(0, leadingSystem(params.prompt) - leadingSystem(harness.loop.messages)),
      );
      return harness.retryAfterOverflow(error, params.abortSignal, async (messages) => {
        const view = await convertToLanguageModelPrompt({
          prompt: { instructions: undefined, messages },
          supportedUrls: await model.supportedUrls,
          download: undefined,
          abortSignal: params.abortSignal,
          provider: model.provider.split(".")[0],
        });
        return send({ ...params, prompt: [...instructions, ...view] });
      });
    }
  }
  return {
    wrapGenerate: (call) => attempt(call, (params) => call.model.doGenerate(params)),
    wrapStream: (call) => attempt(call, (params) => call.model.doStream(params)),
  };
}

function leadingSystem(messages: readonly { role: string }[]): number {
  const end = messages.findIndex(({ role }) => role !== "system");
  return end < 0 ? messages.length : end;
}

function hasJustBeenAnswered({ toolCall, messages }: Approval): boolean {
  const last = messages.at(-1);
  if (last?.role !== "tool" || !last.content.some(({ type }) => type === "tool-approval-response")) {
    return false;
  }
  return pair(messages as Message[]).some(
    ({ parts: [call], lastAt, answered }) =>
      call.toolCallId === toolCall.toolCallId && lastAt === messages.length - 1 && !answered,
  );
}

/** A `toolApproval` function takes the place of each tool's `needsApproval`, which must not lapse for tools that are not reviewed. */
async function toolWantsApproval({
  toolCall: { toolName, toolCallId, input },
  tools,
  toolsContext,
  messages,
}: Approval): Promise<boolean> {
  const wants = tools && Object.hasOwn(tools, toolName) ? tools[toolName]!.needsApproval : undefined;
  return typeof wants === "function"
    ? wants(input as never, { toolCallId, messages, context: toolsContext[toolName] as never })
    : Boolean(wants);
}
