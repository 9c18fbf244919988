/** What the user answered through a tool, in a root loop or in any of its subagents. */
import { digestOf } from "../support/data.js";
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
  /** By the version that added each. */
  readonly #answers = new Map<number, ToolAnswer>();
  /** The keys of `#answers`: of those that are held by their result, and of the others by their words. */
  readonly #held = new Map<string, number>();
  readonly #lost = new Map<string, number[]>();

  /** Oldest first. */
  get all(): ToolAnswer[] {
    return [...this.#answers.values()];
  }

  /** Takes a new result, or a new version of one. What the host has blanked or clipped is no longer a permission. */
  note(
    { toolCallId, output }: ToolResultPart,
    rest: Omit<ToolAnswer, "toolCallId" | "text" | "isHeld">,
  ): void {
    if (isFailure(output) || output.type === "execution-denied") return;
    const answer = { ...rest, toolCallId, text: outputText(output).toWellFormed(), isHeld: true };
    const result = JSON.stringify([rest.loopId, rest.position, toolCallId]);
    const before = this.#held.get(result);
    if (before !== undefined && this.#answers.get(before)!.text === answer.text) return;
    if (before !== undefined) this.#lose(result, before);
    const words = wordsOf(answer);
    for (const echo of this.#lost.get(words) ?? []) this.#answers.delete(echo);
    this.#lost.delete(words);
    const key = ++this.version;
    this.#answers.set(key, answer);
    if (before === undefined) this.#held.set(result, key);
    else this.#lose(result, key);
  }

  /** The host's history has lost its messages from `from` up to `to`. */
  leave(loopId: string, from: number, to = Infinity): void {
    for (const [result, key] of this.#held) {
      const answer = this.#answers.get(key)!;
      if (answer.loopId === loopId && answer.position >= from && answer.position < to) {
        this.#lose(result, key);
      }
    }
  }

  clear(): void {
    for (const map of [this.#answers, this.#held, this.#lost]) map.clear();
    this.version++;
  }

  #lose(result: string, key: number): void {
    const answer = this.#answers.get(key)!;
    this.#answers.set(key, { ...answer, isHeld: false });
    this.#held.delete(result);
    const words = wordsOf(answer);
    if (!this.#lost.has(words)) this.#lost.set(words, []);
    this.#lost.get(words)!.push(key);
    this.version++;
  }
}

function wordsOf({ question, text }: ToolAnswer): string {
  return digestOf([question ?? null, text]);
}
