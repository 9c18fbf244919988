import { channel } from "node:diagnostics_channel";

/** What is published for each message that an actor handles: names and ids, never content. */
export interface ActorEvent {
  readonly actor: "session" | "lane" | "run";
  /** The session's id, the lane's name or the run's id. */
  readonly id: string;
  readonly sessionId: string;
  readonly message: string;
}

export const ACTOR_CHANNEL = "hustle-runtime:actor";
const events = channel(ACTOR_CHANNEL);

/**
 * Private state and a mailbox. Messages are handled in order, one at a time, to completion. A handler never
 * awaits: it starts slow work, whose result comes back as a message. A throw goes to `escalate`.
 */
export abstract class Actor<Message extends { readonly type: string }> {
  /** Exists only while a message is being handled. */
  #mailbox: Message[] | undefined;

  protected abstract readonly address: Omit<ActorEvent, "message">;
  protected abstract receive(message: Message): void;
  /** Tells the parent, which settles what this actor owned. */
  protected abstract escalate(error: unknown, message: Message): void;

  send(message: Message): void {
    if (this.#mailbox) {
      this.#mailbox.push(message);
      return;
    }
    this.#mailbox = [message];
    // The iterator also reaches the messages that arrive on the way.
    for (const next of this.#mailbox) {
      if (events.hasSubscribers) events.publish({ ...this.address, message: next.type } satisfies ActorEvent);
      try {
        this.receive(next);
      } catch (error) {
        this.escalate(error, next);
      }
    }
    this.#mailbox = undefined;
  }
}
