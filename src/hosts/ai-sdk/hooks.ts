/** The three hooks through which the AI SDK's loop hands over its history, its tool calls and its replies. */
import { tracingChannel } from "node:diagnostics_channel";
import { wrapLanguageModel, type LanguageModel, type ModelMessage, type ToolApprovalStatus } from "ai";
import { z } from "zod";
import * as is from "../../definition/options.js";
import type { Action } from "../../facilities/review/assessment.js";
import { modelMessages } from "../../formats/model-messages.js";
import type { Call } from "../../supervisor/call.js";
import type { Session } from "../../supervisor/session.js";
import { adapterShape, type AdapterOptions } from "../adapter-options.js";
import { HostLoop } from "../host-loop.js";
import { ReviewChoice } from "../review-choice.js";
import { followedCalls, insideToolOf, nesting, type Nesting } from "../subagents.js";
import { approvalOf, decide, type Approval } from "./approval.js";
import { stepMiddleware } from "./middleware.js";
import { claimRecall } from "./recall-tool.js";
import { Reply, type Content } from "./reply.js";

export interface HookOptions extends AdapterOptions {
  /** The AI SDK does not pass its `abortSignal` to these hooks, so give it here too. */
  signal?: AbortSignal;
}

interface StepStart {
  model: LanguageModel;
  stepNumber: number;
  initialMessages: ModelMessage[];
  responseMessages: ModelMessage[];
  experimental_steeringMessages?: ModelMessage[];
}

interface StepEnd {
  content?: readonly Content[];
  usage: { inputTokens?: number };
  response: { messages: readonly ModelMessage[] };
}

export interface HustleHooks {
  prepareStep(this: void, step: StepStart): Promise<{ model: LanguageModel; messages: ModelMessage[] }>;
  toolApproval(this: void, approval: Approval): Promise<ToolApprovalStatus>;
  onStepEnd(this: void, step: StepEnd): Promise<void>;
}

/** One `generateText` or `streamText`. */
interface Generation {
  readonly call: Call;
  steering: { after: number; messages: ModelMessage[] }[];
}

interface OpenStep {
  readonly call: Call;
  readonly history: ModelMessage[];
  readonly view: ModelMessage[];
  readonly reply: Reply;
}

/** A step that fails never ends, so only the latest are remembered. */
const MAX_OPEN_STEPS = 16;

const hookOptions = is
  .options({ ...adapterShape, signal: z.instanceof(AbortSignal).optional() })
  .prefault({});

/** Options to spread into `generateText`, `streamText` or `ToolLoopAgent`. */
export function hustleHooks(session: Session, options?: HookOptions): HustleHooks {
  const { signal, review, onAsk, ...shared } = is.parseOptions(hookOptions, options);
  const host = new HostLoop(session, shared);
  const choice = new ReviewChoice(review, session.hasReviewer);
  /** By the array of messages that each began with, which is all that the AI SDK shows of whose step it is. */
  const generations = new WeakMap<ModelMessage[], Generation>();
  /** Calls that began by running an approved tool, before their first step. */
  const resumed = new WeakMap<ModelMessage[], Call>();
  let open: OpenStep[] = [];
  let isStepEndHeard = false;
  followSpans();

  function generationOf({ stepNumber, initialMessages }: StepStart): Generation {
    const known = stepNumber > 0 ? generations.get(initialMessages) : undefined;
    const generation = known ?? { call: resumed.get(initialMessages) ?? host.begin(), steering: [] };
    resumed.delete(initialMessages);
    generations.set(initialMessages, generation);
    follow(generation.call);
    return generation;
  }

  /** An agent drops an `onStepEnd` that its `prepareCall` returns, so until one is heard the reply is stored at once. */
  async function onReply({ call, history, reply }: OpenStep): Promise<void> {
    call.reportInputTokens(reply.inputTokens);
    if (!isStepEndHeard) await call.storeUnlessOvertaken([...history, ...reply.messages]);
  }

  /** The AI SDK asks again once a person has approved, before any step, and then runs the tool unless it is denied. */
  async function resume({ toolCall, tools, messages }: Approval, key: string): Promise<void> {
    claimRecall(tools?.[toolCall.toolName], toolCall.input, host.loop);
    const call = resumed.get(messages) ?? host.begin();
    await call.useApproval(key, toolCall.toolName);
    resumed.set(messages, call);
    follow(call);
    await call.store(messages);
    call.requireLatest();
    call.toolsAtWork.add(toolCall.toolCallId);
  }

  return {
    async prepareStep(start) {
      const generation = generationOf(start);
      const { call } = generation;
      const history = historyOf(start, generation);
      const messages = modelMessages.apply(await call.plan(history, signal), history) as ModelMessage[];
      const step = { call, history, view: messages, reply: new Reply() };
      open = [...open.filter((other) => other.call !== call).slice(1 - MAX_OPEN_STEPS), step];
      const { model } = start;
      if (typeof model === "string") return { messages, model };
      const middleware = stepMiddleware({ ...step, onReply: () => onReply(step) });
      return { messages, model: wrapLanguageModel({ model, middleware }) };
    },

    async toolApproval(approval) {
      const key = approvalOf(approval);
      if (key !== undefined) return resume(approval, key).then(() => "user-approval");
      const { toolCallId } = approval.toolCall;
      const { call } = stepOf(approval, open) ?? {};
      call?.requireLatest();
      const review = (action: Action) => host.review(call, action, signal);
      const status = await decide(approval, review, choice, onAsk, host.loop);
      if (status === "not-applicable") call?.toolsAtWork.add(toolCallId);
      return status;
    },

    async onStepEnd({ content = [], usage, response }) {
      isStepEndHeard = true;
      const step = open.findLast(({ reply }) => reply.is(content)) ?? open.at(-1);
      if (!step) return;
      open = open.filter((other) => other !== step);
      step.call.toolsAtWork.clear();
      if (!step.reply.isOver) step.call.reportInputTokens(usage.inputTokens);
      await step.call.storeUnlessOvertaken([...step.history, ...response.messages]);
    },
  };
}

/** The step's own `messages` would be the last step's compacted view, so the whole is put together anew. */
function historyOf(start: StepStart, generation: Generation): ModelMessage[] {
  const { initialMessages, responseMessages, experimental_steeringMessages: steered } = start;
  const after = responseMessages.length;
  generation.steering = generation.steering.filter((earlier) => earlier.after < after);
  if (steered) generation.steering.push({ after, messages: [...steered] });
  const history = [...initialMessages, ...responseMessages];
  for (const late of generation.steering.toReversed()) {
    history.splice(initialMessages.length + late.after, 0, ...late.messages);
  }
  return history;
}

/** Lets the tools of `call` know whose they are. */
function follow(call: Call): void {
  const current = nesting.getStore();
  if (!current) return;
  current.call = call;
  followedCalls.add(call);
}

/** The AI SDK runs each call and each tool in a span of its tracing channel, unless its telemetry is turned off. */
function followSpans(): void {
  tracingChannel<Nesting, { type: string }>("ai:telemetry").start.bindStore(nesting, ({ type }) => {
    const current = nesting.getStore() ?? { enclosing: [] };
    if (type === "executeTool") return insideToolOf(current.call);
    return type === "generateText" || type === "streamText" ? { enclosing: current.enclosing } : current;
  });
}

/** Servers reuse call ids, so where calls overlap on one set of hooks, the messages and the input decide too. */
function stepOf({ toolCall, messages }: Approval, open: readonly OpenStep[]): OpenStep | undefined {
  const signs: ((step: OpenStep) => boolean)[] = [
    ({ reply }) => reply.calls(toolCall.toolCallId),
    ({ view }) => messages.includes(view.at(-1)!),
    ({ reply }) => reply.calls(toolCall.toolCallId, toolCall.input),
  ];
  let candidates = open;
  for (const sign of signs) if (candidates.some(sign)) candidates = candidates.filter(sign);
  return candidates.at(-1);
}
