/** What the user answered through a tool, in a root loop or in any of its subagents. */
import { sameData } from "../support/data.js";
import { outputText } from "../transcript/flatten.js";
import { isFailure, type ToolResultPart } from "../transcript/message.js";

export interface ToolAnswer {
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

/** No rewind loses one, since the user who has a reply written again has not taken back their "no". */
export class ToolAnswers {
  /** Rises with each change. */
  version = 0;
  /** Oldest first. */
  all: readonly ToolAnswer[] = [];

  /** Takes a new result, or a new version of one. What the host has blanked or clipped is no longer a permission. */
  note(
    { toolCallId, output }: ToolResultPart,
    rest: Omit<ToolAnswer, "toolCallId" | "text" | "isHeld">,
  ): void {
    if (isFailure(output) || output.type === "execution-denied") return;
    const text = outputText(output).toWellFormed();
    const isSameResult = (other: ToolAnswer) =>
      other.loopId === rest.loopId && other.position === rest.position && other.toolCallId === toolCallId;
    const before = this.all.find((other) => other.isHeld && isSameResult(other));
    if (before?.text === text) return;
    this.#lose(isSameResult);
    const isEcho = (other: ToolAnswer) =>
      !other.isHeld && other.text === text && sameData(other.question, rest.question);
    this.all = [
      ...this.all.filter((other) => !isEcho(other)),
      { ...rest, toolCallId, text, isHeld: !before },
    ];
    this.version++;
  }

  /** The host's history has lost its messages from `from` up to `to`. */
  leave(loopId: string, from: number, to = Infinity): void {
    this.#lose((answer) => answer.loopId === loopId && answer.position >= from && answer.position < to);
  }

  clear(): void {
    this.all = [];
    this.version++;
  }

  #lose(isLost: (answer: ToolAnswer) => boolean): void {
    if (!this.all.some((answer) => answer.isHeld && isLost(answer))) return;
    this.all = this.all.map((answer) => (isLost(answer) ? { ...answer, isHeld: false } : answer));
    this.version++;
  }
}
