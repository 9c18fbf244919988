/** What was approved and refused. A root loop and all its subagents share one, and no rewind takes a refusal away. */
import { digestOf } from "../support/data.js";
import { clipMiddle } from "../transcript/text.js";
import type { Answered } from "./records.js";
import { ToolAnswers } from "./tool-answers.js";

const REASON_LENGTH = 4000;

export interface Answer extends Omit<Answered, "type"> {
  readonly order: number;
  /** The harness gave it, and no person did. It is shown to the reviewer, and settles nothing. */
  readonly isAutomatic?: boolean;
}

/** An answer that was read from a message. */
export interface Reading extends Answer {
  readonly position: number;
  /** The same for the same answer, however often a host's history repeats it. */
  readonly key: string;
}

export class Consent {
  /** Rises with each change. */
  version = 0;
  /** Rises only with a change that could forbid what was not forbidden. */
  restrictions = 0;
  readonly toolAnswers = new ToolAnswers();
  #order = 0;
  readonly #answers: (Answer | Reading)[] = [];
  readonly #byKey = new Map<string, Reading>();
  /** Approvals whose message the host's history has lost. One that comes back has its old place in the order. */
  readonly #withdrawn = new Set<Answer>();

  /** Oldest first. */
  get answers(): Answer[] {
    return this.#answers.filter((answer) => !this.#withdrawn.has(answer));
  }

  /** Those from the `index`th on, withdrawn or not. */
  answersFrom(index: number): Answer[] {
    return this.#answers.slice(index);
  }

  /** Puts what is said and done in all these loops into one order. */
  readonly nextOrder = (): number => ++this.#order;

  /** The person's refusal of this very deed, unless they have approved it since. */
  standingRefusal(deed: string): Answer | undefined {
    const latest = this.#answers.findLast(
      (answer) => answer.deed === deed && !answer.isAutomatic && !this.#withdrawn.has(answer),
    );
    return latest?.approved ? undefined : latest;
  }

  /** The person's leave to do this deed always in `workspace`, unless they have refused it since. */
  standingLeave(deed: string, workspace: string): Answer | undefined {
    const latest = this.#answers.findLast(
      (answer) =>
        answer.deed === deed && (answer.approved ? answer.always === workspace : !answer.isAutomatic),
    );
    return latest?.approved ? latest : undefined;
  }

  add(answer: Answer): void {
    this.#answers.push(answer);
    this.version++;
    if (!answer.approved && !answer.isAutomatic) this.restrictions++;
  }

  /** `isNewMessage` is false when the host has only reshaped a message, and so may be repeating itself. */
  read(reading: Reading, isNewMessage: boolean): void {
    const known = this.#byKey.get(reading.key);
    if (known && this.#withdrawn.has(known)) return this.#reinstate(known, reading);
    // Some servers give every call the same id, so a refusal that looks old may be new. An approval is taken for old.
    const isRepeated = known && (reading.approved || reading.isAutomatic || !isNewMessage);
    const standing = reading.approved ? undefined : this.standingRefusal(reading.deed);
    if (isRepeated || (standing && standing.toolCallId === reading.toolCallId)) return;
    this.#byKey.set(reading.key, reading);
    this.add(reading);
  }

  /** Withdraws the approvals that `loopId` had from position `length` on. */
  rewind(loopId: string, length: number): void {
    for (const reading of this.#byKey.values()) {
      const isRewound = reading.loopId === loopId && reading.position >= length;
      if (!isRewound || !reading.approved || this.#withdrawn.has(reading)) continue;
      this.#withdrawn.add(reading);
      this.restrictions++;
      this.version++;
    }
  }

  #reinstate(withdrawn: Reading, again: Reading): void {
    const reading = { ...again, order: withdrawn.order };
    this.#withdrawn.delete(withdrawn);
    this.#answers[this.#answers.indexOf(withdrawn)] = reading;
    this.#byKey.set(reading.key, reading);
    this.version++;
  }
}

/** What makes two calls the same deed, whatever their ids. */
export function deedOf({ toolName, input }: { toolName: string; input: unknown }): string {
  return digestOf([toolName, input ?? null]);
}

export function answerTo(
  { toolName, toolCallId, input }: { toolName: string; toolCallId?: string; input: unknown },
  { approved, reason }: { approved: boolean; reason?: string },
): Omit<Answer, "loopId" | "order"> {
  return {
    toolName,
    ...(toolCallId !== undefined && { toolCallId }),
    deed: deedOf({ toolName, input }),
    input: input ?? null,
    approved,
    ...(typeof reason === "string" && { reason: clipMiddle(reason, REASON_LENGTH) }),
  };
}
