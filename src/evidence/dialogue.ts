/**
 * The host's half of gathering evidence. It holds the conversation with the model, so a worker that takes
 * over needs only the latest tool calls, and no model call is paid twice.
 */
import type { EvidenceBindings } from "../definition/evidence-tool.js";
import type { HustleSpec } from "../definition/hustle.js";
import { EvidenceError } from "../errors.js";
import type { Reply } from "../inference/exchange.js";
import { userMessage, type FunctionTool, type PromptMessage } from "../inference/model.js";
import { ANSWER_TOOL } from "../inference/output.js";
import { deferred } from "../support/async.js";
import { Span } from "../support/span.js";
import type { ToolCallPart } from "../transcript/message.js";
import { isSpent, newBudget, type Budget } from "./budget.js";
import type { EvidencePool } from "./pool.js";
import type { ToolCall, Observation, Progress, RoundReport, Task } from "./protocol.js";
import type { Job, Ticket } from "./ticket.js";

const LAST_ROUND = `Notice from the runtime: this is your last reply, and no more evidence can be gathered. Call ${ANSWER_TOOL} now.`;

export interface DialogueOptions {
  readonly spec: HustleSpec;
  readonly pool: EvidencePool;
  /** Absent for a session with no workspace, whose model can only answer. */
  readonly bindings: EvidenceBindings | undefined;
  readonly input: string;
  readonly span: Span;
  /** Tools are asked to keep to this, where it is less than `maxEvidenceBytes`. */
  readonly evidenceBytes: number;
  readonly ask: (prompt: PromptMessage[], tools: readonly FunctionTool[]) => Promise<Reply>;
}

export class Dialogue implements Job {
  readonly access: Job["access"];
  readonly #options: DialogueOptions;
  readonly #tools: readonly FunctionTool[];
  readonly #prompt: PromptMessage[];
  readonly #observations: Observation[] = [];
  readonly #answer = deferred<Reply>();
  #budget: Budget;
  #calls: readonly ToolCallPart[] = [];
  /** The latest reply's tool calls; nothing once the model has answered or failed. */
  #step: Promise<readonly ToolCall[] | undefined>;
  #ticket: Ticket | undefined;
  #toolSpan: Span | undefined;
  #isCanceled = false;

  /** The first round needs no tool, so a model that answers at once never costs a worker. */
  constructor(options: DialogueOptions) {
    const { spec, pool, bindings, input } = options;
    const { tools, limits } = spec.evidence!;
    this.#options = options;
    this.#budget = newBudget(limits, options.evidenceBytes);
    this.access = bindings && pool.accessFor(bindings);
    this.#tools = [...(bindings ? tools.map((tool) => tool.declaration) : []), answerTool(spec)];
    this.#prompt = [
      { role: "system", content: spec.systemPrompt.text },
      userMessage(input, bindings && limits.maxRounds > 1 ? budgetNotice(this.#budget) : LAST_ROUND),
    ];
    this.#step = this.#ask();
    void this.#step.then((calls) => {
      if (!calls) return;
      this.#ticket = pool.submit(this);
      this.#ticket.done.catch((error: EvidenceError) => {
        this.#toolSpan?.end(error.reason);
        this.#answer.reject(error);
      });
    });
  }

  /** The reply in which the model answers. */
  get answer(): Promise<Reply> {
    return this.#answer.promise;
  }

  get hasObserved(): boolean {
    return this.#observations.length > 0;
  }

  cancel(): void {
    this.#isCanceled = true;
    this.#ticket?.cancel();
  }

  /** Looks again at all that the tools saw. */
  async isUnchanged(): Promise<boolean> {
    const { spec, pool, bindings } = this.#options;
    if (!bindings || this.#observations.length === 0) return true;
    if (this.#isCanceled) throw new EvidenceError("canceled");
    const task: Task = { kind: "recheck", hustle: spec.name, bindings, observations: this.#observations };
    this.#ticket = pool.submit({ task: () => task, access: this.access });
    return (await this.#ticket.done) === true;
  }

  async task(): Promise<Task | undefined> {
    const calls = await this.#step;
    const { spec, bindings, span } = this.#options;
    const round = calls && { calls, budget: this.#budget, isTraced: span.isRecording };
    return round && { kind: "rounds", hustle: spec.name, bindings: bindings!, ...round };
  }

  progress(progress: Progress): void {
    if (typeof progress === "string") return this.#toolSpan?.end(progress === "miss" ? "miss" : undefined);
    // One that is still open was on a worker that has been lost.
    this.#toolSpan?.end("worker_lost");
    if (!this.#isCanceled) this.#toolSpan = toolSpan(this.#calls[progress]!, this.#options.span);
  }

  next({ results, observations, budget }: RoundReport): Promise<readonly ToolCall[] | undefined> {
    this.#budget = budget;
    this.#observations.push(...observations);
    // Mistral refuses a user message after a tool message, so the notice ends the last result.
    const notice = isSpent(budget) ? `\n\n${LAST_ROUND}` : "";
    const content = this.#calls.map(({ toolCallId, toolName }, at) => {
      const { text, isMiss } = results[at]!;
      const value = at === this.#calls.length - 1 ? text + notice : text;
      return {
        type: "tool-result",
        toolCallId,
        toolName,
        output: { type: isMiss ? "error-text" : "text", value },
      } as const;
    });
    this.#prompt.push({ role: "tool", content });
    return (this.#step = this.#ask());
  }

  async #ask(): Promise<readonly ToolCall[] | undefined> {
    try {
      const reply = await this.#options.ask([...this.#prompt], this.#tools);
      if (this.#isCanceled) throw new EvidenceError("canceled");
      if (reply.calls.length === 0 || reply.calls.some((call) => call.toolName === ANSWER_TOOL)) {
        this.#answer.resolve(reply);
        return undefined;
      }
      if (!this.#options.bindings) throw new EvidenceError("unknown_tool");
      this.#prompt.push({ role: "assistant", content: reply.parts });
      this.#calls = reply.calls;
      return reply.calls.map(({ toolName, input }) => ({ toolName, input }));
    } catch (error) {
      this.#answer.reject(error);
      return undefined;
    }
  }
}

function toolSpan({ toolName, toolCallId }: ToolCallPart, parent: Span): Span {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": toolName,
    "gen_ai.tool.type": "function",
    "gen_ai.tool.call.id": toolCallId,
  };
  return new Span(`execute_tool ${toolName}`, "INTERNAL", attributes, parent);
}

function answerTool({ output }: HustleSpec): FunctionTool {
  const description = "Give your final answer. Call this alone, with no other tool call in the same reply.";
  return { type: "function", name: ANSWER_TOOL, description, inputSchema: output!.jsonSchema };
}

function budgetNotice({ limits: { maxRounds, maxCalls, maxCallsPerRound }, roomBytes }: Budget): string {
  return (
    `Notice from the runtime: your budget is ${maxRounds} replies, of which the last must call ${ANSWER_TOOL}; ` +
    `${maxCalls} other tool calls, at most ${maxCallsPerRound} in one reply; and ${roomBytes} bytes of results. ` +
    "When it is spent, the last result ends with a notice."
  );
}
