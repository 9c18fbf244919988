/**
 * The host's half of an evidence loop. It holds the conversation with the model, so a worker that takes
 * the loop over needs only the latest tool calls, and no model call is paid twice.
 */
import type { EvidenceBindings, Need } from "../definition/evidence-tool.js";
import type { EvidenceLimits, HustleSpec } from "../definition/hustle.js";
import { EvidenceError } from "../errors.js";
import type { Reply } from "../inference/call-model.js";
import { userMessage, type FunctionTool, type PromptMessage } from "../inference/model.js";
import { ANSWER_TOOL } from "../inference/output.js";
import { deferred } from "../support/async.js";
import type { ToolCallPart } from "../transcript/message.js";
import type { EvidencePool } from "./pool.js";
import type { Call, Observation, Progress, RoundReport, Task } from "./protocol.js";
import type { Job, Ticket } from "./ticket.js";

const LAST_ROUND = `Notice from the runtime: this is your last reply, and no more evidence can be gathered. Call ${ANSWER_TOOL} now.`;

export interface DialogueOptions {
  readonly spec: HustleSpec;
  readonly pool: EvidencePool;
  /** Absent for a session with no workspace, whose model can only answer. */
  readonly bindings: EvidenceBindings | undefined;
  readonly input: string;
  /** Tools are asked to keep to this, where it is less than `maxEvidenceBytes`. */
  readonly evidenceBytes: number;
  readonly ask: (prompt: PromptMessage[], tools: readonly FunctionTool[]) => Promise<Reply>;
}

export class Dialogue implements Job {
  readonly #options: DialogueOptions;
  readonly #limits: EvidenceLimits;
  readonly #tools: readonly FunctionTool[];
  readonly #prompt: PromptMessage[];
  readonly #observations: Observation[] = [];
  readonly #answer = deferred<Reply>();
  #progress: Progress = { rounds: 0, calls: 0, bytes: 0 };
  #calls: readonly ToolCallPart[] = [];
  /** The latest reply's tool calls; nothing once the model has answered or failed. */
  #step: Promise<readonly Call[] | undefined>;
  #ticket: Ticket | undefined;
  #isCanceled = false;

  /** The first round needs no tool, so a model that answers at once never costs a worker. */
  constructor(options: DialogueOptions) {
    const { spec, pool, bindings, input } = options;
    const { tools, limits: defined } = spec.evidence!;
    const limits = {
      ...defined,
      maxEvidenceBytes: Math.min(defined.maxEvidenceBytes, options.evidenceBytes),
    };
    this.#options = options;
    this.#limits = limits;
    this.#tools = [...(bindings ? tools.map((tool) => tool.declaration) : []), answerTool(spec)];
    this.#prompt = [
      { role: "system", content: spec.systemPrompt.text },
      userMessage(input, bindings && limits.maxRounds > 1 ? budgetNotice(limits) : LAST_ROUND),
    ];
    this.#step = this.#ask();
    void this.#step.then((calls) => {
      if (!calls) return;
      this.#ticket = pool.submit(this);
      this.#ticket.done.catch(this.#answer.reject);
    });
  }

  /** The reply in which the model answers. */
  get answer(): Promise<Reply> {
    return this.#answer.promise;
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
    this.#ticket = pool.submit({ task: () => task });
    return (await this.#ticket.done) === true;
  }

  async task(): Promise<Task | undefined> {
    const calls = await this.#step;
    const { spec, bindings } = this.#options;
    const start = { progress: this.#progress, evidenceBytes: this.#limits.maxEvidenceBytes };
    return calls && { kind: "loop", hustle: spec.name, bindings: bindings!, calls, ...start };
  }

  next({ results, observations, progress }: RoundReport): Promise<readonly Call[] | undefined> {
    this.#progress = progress;
    this.#observations.push(...observations);
    // Mistral refuses a user message after a tool message, so the notice ends the last result.
    const notice = isSpent(this.#limits, progress) ? `\n\n${LAST_ROUND}` : "";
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

  async access(toolName: string, needs: readonly Need[]): Promise<boolean> {
    const { sessionId, loopId } = this.#options.bindings!;
    const granted: unknown = await this.#options.pool.access?.({ sessionId, loopId, toolName, needs });
    return granted === true;
  }

  async #ask(): Promise<readonly Call[] | undefined> {
    try {
      this.#progress = { ...this.#progress, rounds: this.#progress.rounds + 1 };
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

function answerTool({ output }: HustleSpec): FunctionTool {
  const description = "Give your final answer. Call this alone, with no other tool call in the same reply.";
  return { type: "function", name: ANSWER_TOOL, description, inputSchema: output!.jsonSchema };
}

function budgetNotice({ maxRounds, maxCalls, maxCallsPerRound, maxEvidenceBytes }: EvidenceLimits): string {
  return (
    `Notice from the runtime: your budget is ${maxRounds} replies, of which the last must call ${ANSWER_TOOL}; ` +
    `${maxCalls} other tool calls, at most ${maxCallsPerRound} in one reply; and ${maxEvidenceBytes} bytes of results. ` +
    "When it is spent, the last result ends with a notice."
  );
}

function isSpent(limits: EvidenceLimits, { rounds, calls, bytes }: Progress): boolean {
  const { maxRounds, maxCalls, maxEvidenceBytes } = limits;
  return rounds + 1 >= maxRounds || calls >= maxCalls || bytes >= maxEvidenceBytes * 0.95;
}
