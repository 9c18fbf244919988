import { AIMessage, ToolMessage, type BaseMessage, type ToolCall } from "@langchain/core/messages";
import { createMiddleware, type AgentMiddleware } from "langchain";
import { z } from "zod";
import * as is from "../../definition/options.js";
import { DefinitionError } from "../../errors.js";
import type { Session } from "../../supervisor/session.js";
import { Sessions } from "../../supervisor/sessions.js";
import { adapterShape, type AdapterOptions } from "../adapter-options.js";
import { Invocation, type Interrupt, type Tools } from "./invocation.js";
import { isRecallTool, recallingLoop } from "./recall-tool.js";
import { repeatable } from "./repeatable.js";
import { asToolFailure } from "./tool-failure.js";

export type MiddlewareOptions = AdapterOptions;

type ByThread = string | ((threadId: string) => string | undefined);

export interface RigMiddlewareOptions extends Omit<AdapterOptions, "loop"> {
  /** The name of one of the loops that a session starts with. */
  loop?: string;
  /** As for `openSession`: the same for every thread, or a function of its id. */
  workspace?: ByThread;
  owner?: ByThread;
}

interface Runtime {
  readonly configurable?: { readonly thread_id?: unknown };
  readonly signal?: AbortSignal;
  readonly interrupt?: Interrupt;
}

const byThread = z.union(
  [z.string(), is.callback<Exclude<ByThread, string>>()],
  "must be a string or a function",
);
const sessionOptions = is.options(adapterShape).prefault({});
const rigOptions = is
  .options({ ...adapterShape, workspace: byThread.optional(), owner: byThread.optional() })
  .prefault({});

/**
 * Middleware for `createAgent`. Given a rig, it opens a session for each `thread_id`; given a session, it serves
 * one thread. An "ask" interrupts as LangChain's human-in-the-loop middleware does.
 */
export function hustleMiddleware(rig: Sessions, options?: RigMiddlewareOptions): AgentMiddleware;
export function hustleMiddleware(session: Session, options?: MiddlewareOptions): AgentMiddleware;
export function hustleMiddleware(
  source: Sessions | Session,
  options?: MiddlewareOptions | RigMiddlewareOptions,
): AgentMiddleware {
  const begin = source instanceof Sessions ? onRig(source, options) : onSession(source, options);
  /** By each reply that it has got. Within one invocation, the graph's state holds those very objects. */
  const invocations = new WeakMap<BaseMessage, Promise<Invocation>>();
  /** A call of this name waits for `wrapToolCall`, which sees whether it really goes to the recall tool. */
  let recallName: string | undefined;
  /** The tools of the last model call, and the description of each. A resume has no other way to learn them. */
  let described: Tools | undefined;

  /** After a resume, or a change by other middleware, the reply is new to us, and so its history is handed over. */
  function invocationOf(messages: BaseMessage[], runtime: Runtime): Promise<Invocation> {
    const reply = lastReply(messages)!;
    const invocation =
      invocations.get(reply) ?? begin(runtime).then((begun) => begun.resume(messages, described));
    invocations.set(reply, invocation);
    return invocation;
  }

  return createMiddleware({
    name: "HustleMiddleware",

    // Only the request's messages are swapped, so the checkpoint stays whole.
    async wrapModelCall(request, handler) {
      const { messages, runtime, tools } = request;
      const isNewRequest = messages.at(-1)?.type === "human";
      const previous = isNewRequest ? undefined : lastReply(messages);
      const invocation = (previous && invocations.get(previous)) ?? begin(runtime);
      const offered = descriptionsOf(tools);
      described = offered;
      const send = async (view: BaseMessage[]) => handler({ ...request, messages: view });
      const begun = await invocation;
      recallName = tools.find(isRecallTool)?.name;
      begun.offersRecall(recallName);
      const again = (view: BaseMessage[]) => repeatable(request, view);
      const response = await begun.step(messages, offered, send, runtime.signal, again);
      if (AIMessage.isInstance(response)) invocations.set(response, invocation);
      return response;
    },

    // All of a reply's calls go into one interrupt. With one each, a single answer would resume them all.
    afterModel: {
      canJumpTo: ["tools"],
      async hook({ messages }, runtime) {
        const calls = pendingCalls(messages);
        if (calls.length === 0) return undefined;
        const invocation = await invocationOf(messages, runtime);
        const reviewed = calls.filter(({ name }) => name !== recallName || invocation.names(name));
        const refusals = await invocation.clear(reviewed, "reply", runtime);
        if (refusals.length === 0) return undefined;
        // With no call left the agent would stop, and a jump to "model" would skip other middleware's checks.
        return { messages: refusals, jumpTo: refusals.length === calls.length ? "tools" : undefined };
      },
    },

    // Other middleware can jump past the hook above, or change a call after it.
    async wrapToolCall(request, handler) {
      const { toolCall, state, runtime } = request;
      const invocation = await invocationOf(state.messages, runtime);
      const isRecall = isRecallTool(request.tool);
      const [refusal] = await invocation.clear(
        isRecall && !invocation.names(toolCall.name) ? [] : [toolCall],
        "tool",
        runtime,
      );
      if (refusal) return refusal;
      try {
        return await (isRecall
          ? recallingLoop.run(invocation.loop, () => handler(request))
          : invocation.runTool(() => handler(request)));
      } catch (error) {
        throw asToolFailure(error, toolCall, runtime.signal);
      }
    },
  });
}

function onRig(rig: Sessions, given: unknown): (runtime: Runtime) => Promise<Invocation> {
  const { workspace, owner, ...options } = is.parseOptions(rigOptions, given);
  return async (runtime) => {
    const id = threadOf(runtime);
    if (id === undefined) {
      throw new DefinitionError(
        "thread_id",
        "is needed to choose a session; pass { configurable: { thread_id } }",
      );
    }
    const forThread = (option: ByThread | undefined) => (typeof option === "function" ? option(id) : option);
    const session = await rig.openSession({
      id,
      workspace: forThread(workspace),
      ...(owner && { owner: forThread(owner) }),
    });
    return new Invocation(session, options);
  };
}

function onSession(session: Session, given: unknown): (runtime: Runtime) => Promise<Invocation> {
  const options = is.parseOptions(sessionOptions, given);
  // A mistake in the options shows now, and not at the first call.
  const { loop } = new Invocation(session, options);
  return async (runtime) => {
    const thread = threadOf(runtime);
    if (thread !== undefined && !loop.serves(thread)) {
      const advice = "For many threads, give the rig instead of a session: hustleMiddleware(rig)";
      throw new DefinitionError("thread_id", `this session already serves another thread. ${advice}`);
    }
    return new Invocation(session, options);
  };
}

function descriptionsOf(tools: readonly { name?: unknown; description?: unknown }[]): Tools {
  const named = tools.filter(({ name }) => typeof name === "string");
  return new Map(
    named.map(({ name, description }) => [
      name as string,
      typeof description === "string" ? description : undefined,
    ]),
  );
}

function threadOf({ configurable }: Runtime): string | undefined {
  const id = configurable?.thread_id;
  return typeof id === "string" || typeof id === "number" ? String(id) : undefined;
}

function lastReply(messages: BaseMessage[]): AIMessage | undefined {
  return messages.findLast((message) => AIMessage.isInstance(message));
}

function pendingCalls(messages: BaseMessage[]): ToolCall[] {
  const reply = lastReply(messages);
  const answered = messages
    .slice(reply ? messages.lastIndexOf(reply) : messages.length)
    .flatMap((message) => (ToolMessage.isInstance(message) ? [message.tool_call_id] : []));
  return (reply?.tool_calls ?? []).filter(({ id }) => !answered.includes(id ?? ""));
}
