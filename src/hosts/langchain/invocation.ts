/** One `invoke` of a LangChain agent, or one resume: its steps, and which of its tool calls may run. */
import { ToolMessage, type BaseMessage, type ToolCall } from "@langchain/core/messages";
import type { HITLRequest } from "langchain";
import { z } from "zod";
import type { Repeatable } from "../../facilities/compaction/agent-request.js";
import type { Action } from "../../facilities/review/assessment.js";
import { digestOf } from "../../support/data.js";
import type { Call } from "../../supervisor/call.js";
import type { Loop } from "../../supervisor/loop.js";
import type { Session } from "../../supervisor/session.js";
import type { AdapterOptions } from "../adapter-options.js";
import { HostLoop } from "../host-loop.js";
import { objectionOf } from "../objection.js";
import { ReviewChoice } from "../review-choice.js";
import { readInTurns, takeStep } from "../step.js";
import { followedCalls, insideToolOf, nesting } from "../subagents.js";
import { langChainMessages, REJECTED } from "./messages.js";

export type Interrupt = (request: HITLRequest) => unknown;

/** The agent's tools, and the description of each. */
export type Tools = ReadonlyMap<string, string | undefined>;
type IdentifiedAction = Action & { readonly toolCallId: string };

type Stage = "reply" | "tool";

interface Objection {
  readonly action: IdentifiedAction;
  readonly reason: string;
}

const personsAnswer = z.object({
  decisions: z.array(z.object({ type: z.enum(["approve", "reject"]), message: z.string().optional() })),
});

export class Invocation {
  readonly #session: Session;
  readonly #host: HostLoop;
  readonly #call: Call;
  readonly #choice: ReviewChoice;
  readonly #onAsk: AdapterOptions["onAsk"];
  /** Digests of the latest reply's calls that may run. */
  readonly #cleared = new Set<string>();
  #tools: Tools | undefined;
  /** After a resume, what tells the reply from any other with the same calls. */
  #resumed: unknown;

  constructor(session: Session, { review, onAsk, ...options }: AdapterOptions) {
    this.#session = session;
    this.#host = new HostLoop(session, { ...options, format: langChainMessages });
    this.#choice = new ReviewChoice(review, session.hasReviewer);
    this.#onAsk = onAsk;
    this.#call = this.#host.begin();
    followedCalls.add(this.#call);
  }

  get loop(): Loop {
    return this.#host.loop;
  }

  offersRecall(toolName: string | undefined): void {
    this.#call.offersRecall(toolName);
  }

  /** Whether the host has named this tool for review. */
  names(toolName: string): boolean {
    return this.#choice.names(toolName);
  }

  async step<Response>(
    history: BaseMessage[],
    tools: Tools,
    request: (view: BaseMessage[]) => Promise<Response>,
    signal: AbortSignal | undefined,
    repeatable: (view: BaseMessage[]) => Repeatable | undefined,
  ): Promise<Response> {
    this.#cleared.clear();
    this.#tools = tools;
    this.#resumed = undefined;
    const messages = await readInTurns(langChainMessages, history);
    return takeStep(this.#call, langChainMessages, { history, messages, request, signal, repeatable });
  }

  async resume(messages: BaseMessage[], tools: Tools | undefined): Promise<this> {
    const at = messages.findLastIndex(({ type }) => type === "ai");
    this.#resumed = [this.loop.id, at, messages[at]?.id ?? null];
    this.#tools = tools;
    await this.#call.store(await readInTurns(langChainMessages, messages));
    return this;
  }

  runTool<Result>(run: () => Result): Result {
    return nesting.run(insideToolOf(this.#call), run);
  }

  /**
   * Reviews those of `calls` that are not cleared yet, and asks the person if it must. Returns the refusals. `stage`
   * says whether these are all of a reply's calls, or one that is about to run.
   */
  async clear(
    calls: readonly ToolCall[],
    stage: Stage,
    { signal, interrupt }: { signal?: AbortSignal; interrupt?: Interrupt },
  ): Promise<ToolMessage[]> {
    const actions = calls
      .map(({ id = "", name, args }) => ({ toolCallId: id, toolName: name, input: args }))
      .filter((action) => !this.#cleared.has(digestOf(action)));
    const objections = (
      await Promise.all(actions.map((action) => this.#objectionsTo(action, stage, signal)))
    ).flat();
    const refusals =
      this.#onAsk === "deny"
        ? objections.map(({ action, reason }) => refusal(action, reason))
        : await this.#askPerson(objections, stage, interrupt!);
    this.#call.requireLatest();
    for (const action of actions) {
      if (refusals.some(({ tool_call_id: id }) => id === action.toolCallId)) continue;
      this.#cleared.add(digestOf(action));
      this.#call.toolsAtWork.add(action.toolCallId);
    }
    return refusals;
  }

  async #objectionsTo(
    action: IdentifiedAction,
    stage: Stage,
    signal: AbortSignal | undefined,
  ): Promise<Objection[]> {
    // Another interrupt, such as the tool's own, has come between the person's approval and the tool.
    if (stage === "tool" && this.#call.hasUsedApproval(this.#approvalKey(action, "reply"))) return [];
    // Whatever made this call be asked about, the person's answer to it must be heard.
    const isAwaited = this.#resumed !== undefined && this.#session.hasAskedAbout(action, this.loop);
    if (!isAwaited && !this.#choice.includes(action, this.#tools && [...this.#tools.keys()])) return [];
    const description = this.#tools?.get(action.toolName);
    const verdict = await this.#host.review(this.#call, { ...action, description }, signal);
    if (verdict.decision === "allow") return [];
    // A refusal names its call by id, so without one LangChain would run the call all the same.
    if (!action.toolCallId) {
      throw new Error(`The call to ${action.toolName} was not approved, and has no id by which to refuse it`);
    }
    return [{ action, reason: objectionOf(verdict, this.#onAsk === "deny" ? "agent" : "person") }];
  }

  async #askPerson(
    objections: readonly Objection[],
    stage: Stage,
    interrupt: Interrupt,
  ): Promise<ToolMessage[]> {
    if (objections.length === 0) return [];
    const refusals: ToolMessage[] = [];
    for (const [at, { type, message }] of decisionsOn(objections, interrupt).entries()) {
      const { action } = objections[at]!;
      const approved = type === "approve";
      if (approved) {
        await this.#call.useApproval(this.#approvalKey(action, stage), action.toolName);
      } else refusals.push(refusal(action, message ?? "The user rejected this call.", { [REJECTED]: true }));
      await this.#session.recordAnswer(action, { approved, reason: message, loop: this.loop });
    }
    return refusals;
  }

  #approvalKey(action: IdentifiedAction, stage: Stage): string {
    return digestOf([this.#resumed ?? null, stage, action]);
  }
}

/** LangGraph runs the hook again on resume, and `interrupt` then returns the answer. */
function decisionsOn(objections: readonly Objection[], interrupt: Interrupt) {
  const request: HITLRequest = {
    actionRequests: objections.map(({ action, reason }) => ({
      name: action.toolName,
      args: action.input as Record<string, unknown>,
      description: reason,
    })),
    reviewConfigs: objections.map(({ action }) => ({
      actionName: action.toolName,
      allowedDecisions: ["approve", "reject"],
    })),
  };
  // An ask stays an ask, so the list can only have grown since the person saw it. If it has, they are asked anew.
  const problem = `Resume with { decisions }: an "approve" or a "reject" for each of the ${objections.length} requests.`;
  for (let question: HITLRequest & { problem?: string } = request; ; question = { ...request, problem }) {
    const decisions = personsAnswer.safeParse(interrupt(question)).data?.decisions;
    if (decisions?.length === objections.length) return decisions;
  }
}

function refusal({ toolCallId, toolName }: IdentifiedAction, content: string, metadata = {}): ToolMessage {
  const fields = { tool_call_id: toolCallId, name: toolName, content, response_metadata: metadata };
  return new ToolMessage({ ...fields, status: "error" });
}
