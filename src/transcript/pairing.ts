/**
 * Which tool results and approvals belong to which call. Ids repeat in real transcripts, so a part
 * belongs to the latest call before it that has its id.
 */
import type { Message, Part, ToolCallPart } from "./message.js";

export interface Call {
  /** The position of the message that made the call. */
  readonly at: number;
  /** The call, then its request for approval if it has one. */
  readonly parts: [ToolCallPart, ...Part[]];
  /** The position of the last message that refers to it. */
  lastAt: number;
  answered: boolean;
  /** Present if it was refused permission. */
  denial?: { readonly reason: string | undefined };
}

/** Reads a transcript one message at a time. */
export class Pairing {
  readonly calls: Call[] = [];
  readonly #byId = new Map<string, Call>();
  #byApproval: Map<string, Call> | undefined;

  read({ content }: Message, at: number): void {
    if (typeof content === "string") return;
    for (let index = 0; index < content.length; index++) {
      const call = this.#follow(content[index]!, at);
      if (call) call.lastAt = at;
    }
  }

  #follow(part: Part, at: number): Call | undefined {
    switch (part.type) {
      case "tool-call": {
        const call: Call = { at, parts: [part], lastAt: at, answered: false, denial: undefined };
        this.calls.push(call);
        this.#byId.set(part.toolCallId, call);
        return call;
      }
      case "tool-result": {
        const call = this.#byId.get(part.toolCallId);
        if (call) call.answered = true;
        if (call) call.denial ??= denialOf(part);
        return call;
      }
      case "tool-approval-request": {
        const call = this.#byId.get(part.toolCallId);
        call?.parts.push(part);
        if (call) (this.#byApproval ??= new Map()).set(part.approvalId, call);
        return call;
      }
      case "tool-approval-response": {
        const call = this.#byApproval?.get(part.approvalId);
        if (call) call.denial = denialOf(part) ?? call.denial;
        return call;
      }
      default:
        return undefined;
    }
  }
}

export function pair(messages: readonly Message[]): Call[] {
  const pairing = new Pairing();
  messages.forEach((message, at) => pairing.read(message, at));
  return pairing.calls;
}

export function denialOf(part: Part): Call["denial"] {
  if (part.type === "tool-approval-response" && !part.approved) return { reason: part.reason };
  if (part.type === "tool-result" && part.output.type === "execution-denied") {
    return { reason: part.output.reason };
  }
  return undefined;
}
