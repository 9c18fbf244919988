import { AdmissionError } from "../errors.js";
import { paced } from "../support/async.js";
import type { Message } from "../transcript/message.js";
import type { HostHistory } from "./host-history.js";
import type { ConversationRecord, Messages } from "./records.js";

/** A long append becomes several records, so that it can be read back in pages. */
const MESSAGES_PER_RECORD = 256;
const BYTES_PER_RECORD = 256 << 10;
const MAX_BYTES_PER_CALL = 1 << 30;

type Common = Pick<Messages, "loopId" | "synced" | "outdatedView">;

interface OpenRecord {
  readonly record: { -readonly [Field in keyof Messages]: Messages[Field] };
  readonly messages: Message[];
  readonly fromByte: number;
}

/** The records that one call writes, all or none. */
export class Batch {
  readonly records: ConversationRecord[] = [];
  bytes = 0;
  readonly #common: Common;
  #open: OpenRecord | undefined;

  constructor(common: Common) {
    this.#common = common;
  }

  get loopId(): string {
    return this.#common.loopId;
  }

  holds(role: Message["role"]): boolean {
    return this.records.some(
      (record) => record.type === "Messages" && record.messages.some((message) => message.role === role),
    );
  }

  push(record: ConversationRecord): void {
    this.records.push(record);
    this.#open = undefined;
  }

  add(host: HostHistory, index: number): void {
    const { value: message, bytes, binary } = host.snapshot(index);
    const { record, messages } = this.#recordFor(message.role === "user" ? host.origin(index) : undefined);
    messages.push(message);
    if (binary) record.binary = true;
    if ((this.bytes += bytes) > MAX_BYTES_PER_CALL) {
      throw new AdmissionError("input_too_large", "One call may add at most 1 GiB of messages");
    }
  }

  /** Gives way to the event loop on the way. */
  async addInTurns(host: HostHistory, indexes: Iterable<number>): Promise<void> {
    const pace = paced();
    for (const index of indexes) {
      this.add(host, index);
      if (pace.isDue()) await pace.breathe();
    }
  }

  #recordFor(origin: string | undefined): OpenRecord {
    const open = this.#open;
    const hasRoom =
      open && open.messages.length < MESSAGES_PER_RECORD && this.bytes - open.fromByte < BYTES_PER_RECORD;
    if (hasRoom && (origin === undefined || origin === (open.record.origin ?? "user"))) return open;
    const messages: Message[] = [];
    const record: Messages = {
      type: "Messages",
      ...this.#common,
      ...(origin === "host" && { origin }),
      messages,
    };
    this.push(record);
    return (this.#open = { record, messages, fromByte: this.bytes });
  }
}
