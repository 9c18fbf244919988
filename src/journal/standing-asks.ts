/**
 * A host may ask twice about one call, without saying that a person has rejected it in between. So an "ask" stands.
 * Some servers give every call the same id, so it stands only until the history shows that its call is over.
 */
import type { Messages, Rewind } from "../conversation/records.js";
import { partsOf, type Message } from "../transcript/message.js";
import type { Asked } from "./records.js";

interface Ask {
  readonly record: Asked;
  /** The history's length at the time: the call is its last message, or its next. Infinite if that is not known. */
  place: number;
  /** The position of the message that shows the call to be over. */
  endedAt?: number;
}

export class StandingAsks {
  readonly #byKey = new Map<string, Ask>();
  /** Those that a new message could end. */
  readonly #open = new Set<Ask>();

  get(key: string): Asked["verdict"] | undefined {
    const ask = this.#byKey.get(key);
    return ask?.endedAt === undefined ? ask?.record.verdict : undefined;
  }

  add(record: Asked, place = Infinity): void {
    const ask = { record, place };
    const earlier = this.#byKey.get(record.key);
    if (earlier) this.#open.delete(earlier);
    this.#byKey.set(record.key, ask);
    if (place < Infinity) this.#open.add(ask);
  }

  /** `length` is that of the loop's history before `record`. */
  follow(record: Messages | Rewind, length: number): void {
    if (record.type === "Rewind") return this.#rewind(record);
    for (const ask of this.#open) {
      if (ask.record.loopId !== record.loopId) continue;
      const index = record.messages.findIndex((message, at) => ends(ask, message, length + at));
      if (index < 0) continue;
      ask.endedAt = length + index;
      this.#open.delete(ask);
    }
  }

  #rewind({ loopId, length }: Rewind): void {
    for (const ask of this.#byKey.values()) {
      if (ask.record.loopId !== loopId || (ask.endedAt ?? Infinity) < length) continue;
      ask.endedAt = undefined;
      // The call may come back anywhere, so its place is unknown until it is asked about again.
      if (length < ask.place - 1) ask.place = Infinity;
      if (ask.place < Infinity) this.#open.add(ask);
      else this.#open.delete(ask);
    }
  }
}

function ends({ record, place }: Ask, message: Message, position: number): boolean {
  if (message.role === "assistant") return position > place;
  return (
    position >= place &&
    partsOf(message).some((part) => part.type === "tool-result" && part.toolCallId === record.toolCallId)
  );
}
