import { AIMessage, ToolMessage, type BaseMessage, type ToolCall } from "@langchain/core/messages";
import { createMiddleware, type AgentMiddleware, type HITLRequest } from "langchain";
import { z } from "zod";
import * as is from "../../definition/options.js";
import type { Message, Session } from "../../index.js";
import { Harness, harnessShape, type HarnessOptions } from "../harness.js";
import { fromLangChainMessage, REJECTED, restoreOriginals } from "./messages.js";

export type MiddlewareOptions = HarnessOptions;

interface Objection {
  readonly call: ToolCall;
  readonly reason: string;
}

const middlewareOptions = is.options(harnessShape).prefault({});
const personsAnswer = z.object({
  decisions: z.array(z.object({ type: z.enum(["approve", "reject"]), message: z.string().optional() })),
});

/** Middleware for `createAgent`. An "ask" interrupts as LangChain's human-in-the-loop middleware does. */
export function hustleMiddleware(session: Session, options?: MiddlewareOptions): AgentMiddleware {
  const harness = new Harness(session, is.parseOptions(middlewareOptions, options));

  return createMiddleware({
    name: "HustleMiddleware",

    // Only the request's messages are swapped, so the checkpoint stays whole.
    async wrapModelCall(request, handler) {
      const { signal } = request.runtime;
      const history = request.messages.map(fromLangChainMessage);
      const send = async (view: Message[]) =>
        handler({ ...request, messages: restoreOriginals(view, request.messages, history) });
      await harness.sync(history);
      const view = await harness.loop.context({ signal });
      const response = await send(view).catch((error: unknown) =>
        harness.retryAfterOverflow(error, signal, send),
      );
      if (AIMessage.isInstance(response)) {
        harness.loop.reportUsage({ inputTokens: response.usage_metadata?.input_tokens });
        await harness.sync([...history, fromLangChainMessage(response)]);
      }
      return response;
    },

    // All of a reply's calls go into one interrupt. With one each, a single answer would resume them all.
    afterModel: {
      canJumpTo: ["tools"],
      async hook({ messages }, { signal, interrupt }) {
        const calls = pendingCalls(messages);
        const objections = await objectionsTo(harness, calls, messages, signal);
        if (objections.length === 0) return undefined;
        const refusals =
          harness.onAsk === "deny"
            ? objections.map(({ call, reason }) => refusal(call, reason))
            : askPerson(objections, interrupt!);
        // With no call left the agent would stop, and a jump to "model" would skip other middleware's checks.
        return { messages: refusals, jumpTo: refusals.length === calls.length ? "tools" : undefined };
      },
    },
  });
}

function pendingCalls(messages: BaseMessage[]): ToolCall[] {
  const at = messages.findLastIndex((message) => AIMessage.isInstance(message));
  const answered = messages
    .slice(at + 1)
    .flatMap((message) => (ToolMessage.isInstance(message) ? [message.tool_call_id] : []));
  return ((messages[at] as AIMessage | undefined)?.tool_calls ?? []).filter(
    ({ id }) => !answered.includes(id ?? ""),
  );
}

async function objectionsTo(
  harness: Harness,
  calls: ToolCall[],
  messages: BaseMessage[],
  signal: AbortSignal | undefined,
): Promise<Objection[]> {
  const history = calls.length > 0 ? messages.map(fromLangChainMessage) : [];
  const reviewed = calls.map(async (call) => {
    const action = { toolName: call.name, input: call.args, toolCallId: call.id ?? "" };
    const reason = harness.reviews(action) ? await harness.objection(action, history, signal) : undefined;
    if (reason === undefined) return [];
    // A refusal names its call by id, so without one LangChain would run the call all the same.
    if (!call.id) {
      throw new Error(`The call to ${call.name} was not approved, and has no id by which to refuse it`);
    }
    return [{ call, reason }];
  });
  return (await Promise.all(reviewed)).flat();
}

/** Returns the refusals. LangGraph runs the hook again on resume, and `interrupt` then returns the answer. */
function askPerson(objections: Objection[], interrupt: (request: HITLRequest) => unknown): ToolMessage[] {
  const request: HITLRequest = {
    actionRequests: objections.map(({ call, reason }) => ({
      name: call.name,
      args: call.args,
      description: reason,
    })),
    reviewConfigs: objections.map(({ call }) => ({
      actionName: call.name,
      allowedDecisions: ["approve", "reject"],
    })),
  };
  // An ask stays an ask, so the list can only have grown since the person saw it. If it has, they are asked anew.
  const problem = `Resume with { decisions }: an "approve" or a "reject" for each of the ${objections.length} requests.`;
  for (let question: HITLRequest & { problem?: string } = request; ; question = { ...request, problem }) {
    const decisions = personsAnswer.safeParse(interrupt(question)).data?.decisions;
    if (decisions?.length !== objections.length) continue;
    return decisions.flatMap(({ type, message = "The user rejected this call." }, at) =>
      type === "approve" ? [] : [refusal(objections[at]!.call, message, { [REJECTED]: true })],
    );
  }
}

function refusal({ id, name }: ToolCall, content: string, metadata = {}): ToolMessage {
  return new ToolMessage({ tool_call_id: id!, name, content, status: "error", response_metadata: metadata });
}
