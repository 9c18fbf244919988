/**
 * Which tool results and approvals belong to which call. Ids repeat in real transcripts, so a part
 * belongs to the latest call before it that has its id.
 */
import type { Message, Part, ToolCallPart } from "./message.js";

export interface PairedCall {
  /** The position of the message that made the call. */
  readonly at: number;
  /** The call, then its request for approval if it has one. */
  readonly parts: [ToolCallPart, ...Part[]];
  /** The position of the last message that refers to it. */
  lastAt: number;
  answered: boolean;
}

/** Reads a transcript one message at a time. */
export class Pairing {
  readonly calls: PairedCall[] = [];
  readonly #byId = new Map<string, PairedCall>();
  readonly #byApproval = new Map<string, PairedCall>();

  read({ content }: Message, at: number): void {
    if (typeof content === "string") return;
    for (const part of content) {
      const call = this.#follow(part, at);
      if (call) call.lastAt = at;
    }
  }

  #follow(part: Part, at: number): PairedCall | undefined {
    switch (part.type) {
      case "tool-call": {
        const call: PairedCall = { at, parts: [part], lastAt: at, answered: false };
        this.calls.push(call);
        this.#byId.set(part.toolCallId, call);
        return call;
      }
      case "tool-result": {
        const call = this.#byId.get(part.toolCallId);
        if (call) call.answered = true;
        return call;
      }
      case "tool-approval-request": {
        const call = this.#byId.get(part.toolCallId);
        call?.parts.push(part);
        if (call) this.#byApproval.set(part.approvalId, call);
        return call;
      }
      case "tool-approval-response":
        return this.#byApproval.get(part.approvalId);
      default:
        return undefined;
    }
  }
}

export function pair(messages: readonly Message[]): PairedCall[] {
  const pairing = new Pairing();
  messages.forEach((message, at) => pairing.read(message, at));
  return pairing.calls;
}

/** Where the last step begins. A call from there on may still get its result. */
export function lastStepOf(messages: readonly Message[]): number {
  let step = messages.length;
  while (messages[step - 1]?.role === "tool") step--;
  while (messages[step - 1]?.role === "assistant") step--;
  return step;
}

/** The host's own calls that the conversation has moved on from without a result. */
export function abandonedCalls(messages: readonly Message[]): PairedCall[] {
  const step = lastStepOf(messages);
  return pair(messages).filter(
    ({ at, answered, parts }) => at < step && !answered && !parts[0].providerExecuted,
  );
}
