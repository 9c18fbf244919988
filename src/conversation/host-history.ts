import { isObject, sameData } from "../support/data.js";
import { textOf, type Message } from "../transcript/message.js";
import { snapshotMessage, type Snapshot } from "../transcript/snapshot.js";
import type { Entry } from "./history.js";
import { isSameMessage } from "./likeness.js";
import type { Origin } from "./records.js";

export type OriginOf = (message: Message, index: number) => Origin;

/** The array that a host passed. A message is checked and copied only if it is not one that we have. */
export class HostHistory {
  readonly given: readonly unknown[];
  readonly #originOf: OriginOf;
  readonly #snapshots = new Map<number, Snapshot<Message>>();
  /** An edit further up must not turn what the host wrote into the user's words. */
  #byHost: ReadonlySet<string> = new Set();

  constructor(given: readonly unknown[], originOf: OriginOf) {
    this.given = given;
    this.#originOf = originOf;
  }

  /** Throws if it is no message. */
  snapshot(index: number): Snapshot<Message> {
    const snapshot = this.#snapshots.get(index) ?? snapshotMessage(this.given[index], index);
    this.#snapshots.set(index, snapshot);
    return snapshot;
  }

  message(index: number): Message {
    return this.snapshot(index).value;
  }

  roleAt(index: number): unknown {
    const message = this.given[index];
    return isObject(message) ? message.role : undefined;
  }

  origin(index: number): Origin {
    const message = this.message(index);
    if (message.role !== "user" || this.#byHost.has(textOf(message))) return "host";
    return this.#originOf(message, index) === "user" ? "user" : "host";
  }

  rememberOrigins(rewound: readonly Entry[]): void {
    const byHost = rewound.filter(({ message, origin }) => message.role === "user" && origin === "host");
    this.#byHost = new Set(byHost.map(({ message }) => textOf(message)).filter((text) => text !== ""));
  }

  equals(index: number, message: Message | undefined): boolean {
    return sameData(message, this.given[index]);
  }

  is(index: number, { message }: Entry): boolean {
    if (message.role !== this.roleAt(index)) return false;
    return this.equals(index, message) || isSameMessage(message, this.message(index));
  }
}
