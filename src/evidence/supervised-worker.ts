// The watchdog looks after a real thread, so it stays on real time when a test fakes the global timers.
import { clearInterval, setInterval } from "node:timers";
import { messageOf } from "../errors.js";
import type { TaskResult } from "./protocol.js";
import { Thread, type ThreadOptions } from "./thread.js";
import type { Ticket } from "./ticket.js";

/** Time is counted in checks, not read from a clock, so a stall of the host is not blamed on the worker. */
export const CHECKS_PER_TIMEOUT = 4;
const STARTUP_TIMEOUT_MS = 30_000;

/** The tickets that a lost worker leaves behind. */
export interface Loss {
  /** Beyond doubt the cause. */
  readonly culprits: readonly Ticket[];
  /** They were inside a tool. The one that entered last comes first. */
  readonly suspects: readonly Ticket[];
  readonly bystanders: readonly Ticket[];
}

export interface Supervision extends ThreadOptions {
  readonly checkMs: number;
  readonly onIdle: (worker: SupervisedWorker) => void;
  readonly onLost: (worker: SupervisedWorker, loss: Loss) => void;
}

interface Held {
  readonly ticket: Ticket;
  isDispatched: boolean;
  checksSinceCancel: number;
}

/** Holds tickets, runs them on one thread, and watches that thread while it holds any. */
export class SupervisedWorker {
  readonly #supervision: Supervision;
  readonly #thread: Thread;
  readonly #held = new Map<number, Held>();
  #state: "waiting" | "starting" | "ready" | "stopped" = "waiting";
  #served = 0;
  #watchdog: NodeJS.Timeout | undefined;
  #lastHeartbeat = 0;
  #silentChecks = 0;

  constructor(supervision: Supervision) {
    this.#supervision = supervision;
    const ticketOf = (id: number) => this.#held.get(id)?.ticket;
    this.#thread = new Thread(
      supervision,
      {
        next: async (id, report) => ticketOf(id)?.unlessCanceled((job) => job.next?.(report)),
        progress: async (id, progress) => ticketOf(id)?.job.progress?.(progress),
        access: async (id, toolName, needs) =>
          ticketOf(id)?.unlessCanceled((job) => job.access?.(toolName, needs)),
      },
      () => this.#lose(),
    );
  }

  get load(): number {
    return this.#held.size;
  }

  /** The pool decides when, since it limits the rate of starts. Tickets may be taken before. */
  start(): void {
    this.#state = "starting";
    this.#thread.start().then(
      () => {
        if (this.#state === "stopped") return;
        this.#state = "ready";
        this.#silentChecks = 0;
        for (const held of this.#held.values()) void this.#dispatch(held);
      },
      (error: unknown) => this.#failToStart(messageOf(error)),
    );
  }

  take(ticket: Ticket): void {
    const held = { ticket, isDispatched: false, checksSinceCancel: 0 };
    this.#held.set(ticket.id, held);
    ticket.onCancel = () => (held.isDispatched ? this.#thread.cancel(ticket.id) : this.#finish(held, {}));
    this.#watchdog ??= setInterval(() => this.#check(), this.#supervision.checkMs);
    if (this.#state === "ready") void this.#dispatch(held);
  }

  /** Returns the tickets that it still held, and a promise of the thread's end. */
  stop(): { tickets: Ticket[]; stopped: Promise<void> } {
    const tickets = [...this.#held.values()].map(({ ticket }) => ticket);
    this.#state = "stopped";
    this.#held.clear();
    this.#stopWatching();
    return { tickets, stopped: this.#thread.stop() };
  }

  async #dispatch(held: Held): Promise<void> {
    const { ticket } = held;
    try {
      const task = await ticket.job.task();
      if (!this.#held.has(ticket.id)) return;
      if (!task) return this.#finish(held, {});
      held.isDispatched = true;
      this.#served++;
      this.#finish(held, await this.#thread.perform({ ticket: ticket.id, task }));
    } catch {
      // A task answers with a value whatever its tools do, so a rejection is the thread's death.
      this.#lose();
    }
  }

  #finish({ ticket }: Held, result: TaskResult): void {
    if (!this.#held.delete(ticket.id)) return;
    ticket.settle(result);
    if (this.#held.size > 0) return;
    this.#stopWatching();
    this.#supervision.onIdle(this);
  }

  #stopWatching(): void {
    clearInterval(this.#watchdog);
    this.#watchdog = undefined;
    this.#silentChecks = 0;
  }

  #check(): void {
    if (this.#state === "waiting") return;
    if (this.#state === "starting") {
      const waitedMs = ++this.#silentChecks * this.#supervision.checkMs;
      if (waitedMs > STARTUP_TIMEOUT_MS) this.#failToStart(`still loading after ${STARTUP_TIMEOUT_MS} ms`);
      return;
    }
    const { heartbeat } = this.#thread.vitals;
    this.#silentChecks = heartbeat === this.#lastHeartbeat ? this.#silentChecks + 1 : 0;
    this.#lastHeartbeat = heartbeat;
    if (this.#silentChecks >= CHECKS_PER_TIMEOUT) return this.#lose();

    for (const held of this.#held.values()) {
      if (!held.ticket.isCanceled) continue;
      if (++held.checksSinceCancel > CHECKS_PER_TIMEOUT) return this.#lose({ causeIsKnown: true });
      // A cancel travels apart from its task, and may have overtaken it.
      this.#thread.cancel(held.ticket.id);
    }
  }

  /** Another worker would fare no better. No tool has been called yet, so the cause quotes no argument. */
  #failToStart(cause: string): void {
    if (this.#state === "stopped") return;
    const message = `An evidence worker could not start: ${cause}`;
    for (const ticket of this.stop().tickets) ticket.settle({ failure: "worker_lost", message });
    this.#supervision.onLost(this, { culprits: [], suspects: [], bystanders: [] });
  }

  #lose({ causeIsKnown = false } = {}): void {
    if (this.#state === "stopped") return;
    // A timer that a tool left behind can strike during another task's call, so only a lone task is proven guilty.
    const lone =
      this.#served === 1 ? [...this.#held.values()].find((held) => held.isDispatched)?.ticket : undefined;
    const { tickets } = this.stop();
    const enteredAt = (ticket: Ticket) => (causeIsKnown ? 0 : this.#thread.vitals.enteredAt(ticket.id));
    const loss = { culprits: [] as Ticket[], suspects: [] as Ticket[], bystanders: [] as Ticket[] };
    for (const ticket of tickets) {
      if (ticket === lone || ticket.isCanceled) loss.culprits.push(ticket);
      else loss[enteredAt(ticket) === 0 ? "bystanders" : "suspects"].push(ticket);
    }
    loss.suspects.sort((a, b) => enteredAt(b) - enteredAt(a));
    this.#supervision.onLost(this, loss);
  }
}
