/** What the user answered through a tool, in a root loop or in any of its subagents. */
import { outputText } from "../transcript/flatten.js";
import type { ToolCallPart, ToolResultPart } from "../transcript/message.js";

export interface Reply {
  readonly loopId: string;
  readonly position: number;
  readonly order: number;
  readonly toolCallId: string;
  /** The call's input, which is the agent's text. */
  readonly question: unknown;
  readonly text: string;
  /** One that the host's history no longer has still restricts, and authorizes nothing. */
  readonly isHeld: boolean;
}

/** What the host's tools are, as far as that decides how a history is read. */
export interface ToolRoles {
  givesAnswer(toolName: string): boolean;
  pathWrittenBy(call: ToolCallPart): string | undefined;
}

export const NO_ROLES: ToolRoles = { givesAnswer: () => false, pathWrittenBy: () => undefined };

export class Replies {
  /** Rises with each change. */
  version = 0;
  #replies: Reply[] = [];

  /** Oldest first, without those that are out of sight and also in it. */
  get all(): Reply[] {
    const keyOf = ({ toolCallId, text }: Reply) => `${toolCallId} ${text}`;
    const held = new Set(this.#replies.filter(({ isHeld }) => isHeld).map(keyOf));
    return this.#replies.filter((reply) => reply.isHeld || !held.has(keyOf(reply)));
  }

  /** Takes a new result, or a new version of one. A version that the host has blanked or clipped loses no "no". */
  note({ toolCallId, output }: ToolResultPart, rest: Omit<Reply, "toolCallId" | "text" | "isHeld">): void {
    if (output.type.startsWith("error") || output.type === "execution-denied") return;
    const reply = { ...rest, toolCallId, text: outputText(output).toWellFormed(), isHeld: true };
    const same = (other: Reply) =>
      other.loopId === rest.loopId && other.position === rest.position && other.toolCallId === toolCallId;
    if (this.#replies.some((other) => other.isHeld && same(other) && other.text === reply.text)) return;
    this.#lose(same);
    this.#replies.push(reply);
    this.version++;
  }

  /** The host's history has lost its messages from `from` up to `to`. */
  leave(loopId: string, from: number, to = Infinity): void {
    this.#lose((reply) => reply.loopId === loopId && reply.position >= from && reply.position < to);
  }

  /** The user has taken back all from `length` on. */
  takeBack(loopId: string, length: number): void {
    const kept = this.#replies.filter(
      (reply) => reply.loopId !== loopId || (length > 0 && (reply.position < length || !reply.isHeld)),
    );
    if (kept.length < this.#replies.length) this.version++;
    this.#replies = kept;
  }

  #lose(isLost: (reply: Reply) => boolean): void {
    for (const [at, reply] of this.#replies.entries()) {
      if (!reply.isHeld || !isLost(reply)) continue;
      this.#replies[at] = { ...reply, isHeld: false };
      this.version++;
    }
  }
}
