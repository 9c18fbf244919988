/** Turns the host's messages into journal records. */
import { AdmissionError } from "../errors.js";
import type { Conversation } from "../journal/conversation.js";
import type { JournalRecord, Messages } from "../journal/records.js";
import { align } from "../transcript/align.js";
import type { Message } from "../transcript/message.js";
import { snapshotMessage } from "../transcript/snapshot.js";
import { userTextOf } from "../transcript/user-words.js";

/** A long append becomes several records, so that it can be read back in pages. */
const MESSAGES_PER_RECORD = 256;
const BYTES_PER_RECORD = 256 << 10;
const MAX_BYTES_PER_CALL = 1 << 30;

export type Origin = "user" | "host";
export type OriginOf = (message: Message, index: number) => Origin;

/** What one call writes, atomically. */
export class MessageRecords {
  readonly records: JournalRecord[] = [];
  bytes = 0;
  hasUserMessage = false;
  readonly #common: Pick<Messages, "loopId" | "synced" | "outdatedView">;
  #open:
    | { record: { -readonly [Field in keyof Messages]: Messages[Field] }; messages: Message[]; from: number }
    | undefined;

  constructor(common: Pick<Messages, "loopId" | "synced" | "outdatedView">) {
    this.#common = common;
  }

  add(given: unknown, index: number, originOf: OriginOf): void {
    const { value: message, bytes, binary } = snapshotMessage(given, index);
    const isUser = message.role === "user";
    const origin = isUser && originOf(message, index) !== "user" ? "host" : undefined;
    let open = this.#open;
    const isFull =
      !open || open.messages.length >= MESSAGES_PER_RECORD || this.bytes - open.from >= BYTES_PER_RECORD;
    if (!open || isFull || (isUser && open.record.origin !== origin)) {
      const messages: Message[] = [];
      open = this.#open = {
        record: { type: "Messages", ...this.#common, messages },
        messages,
        from: this.bytes,
      };
      if (origin) open.record.origin = origin;
      this.records.push(open.record);
    }
    open.messages.push(message);
    if (binary) open.record.binary = true;
    this.hasUserMessage ||= isUser;
    if ((this.bytes += bytes) > MAX_BYTES_PER_CALL) {
      throw new AdmissionError("input_too_large", "One call may add at most 1 GiB of messages");
    }
  }

  /** Adds whatever makes `conversation` equal to `history`. It needs all of the conversation in memory. */
  addDifference(conversation: Conversation, history: readonly unknown[], originOf: OriginOf): void {
    const { keep, from, edits, extra } = align(conversation.messages, history);
    const { loopId } = this.#common;
    for (const edit of edits) this.records.push({ type: "SystemEdit", loopId, ...edit });
    if (keep < conversation.length) {
      this.records.push({ type: "Rewind", loopId, length: keep });
    }
    // An edit further up must not turn what the host wrote into the user's words.
    const byHost = hostTexts(conversation, keep);
    const originAgain: OriginOf = (message, index) =>
      byHost.has(userTextOf(message)) ? "host" : originOf(message, index);
    if (extra) this.add(extra, from - 1, originAgain);
    for (let index = from; index < history.length; index++) this.add(history[index], index, originAgain);
  }
}

function hostTexts({ messages, userWords }: Conversation, from: number): Set<string | undefined> {
  const texts = new Set<string | undefined>();
  let next = userWords.findLastIndex(({ index }) => index < from) + 1;
  for (let index = from; index < messages.length; index++) {
    if (userWords[next]?.index === index) next++;
    else texts.add(userTextOf(messages[index]!));
  }
  texts.delete(undefined);
  return texts;
}
