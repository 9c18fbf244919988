import { z } from "zod";
import type { OriginOf } from "../conversation/host-history.js";
import type { Origin } from "../conversation/records.js";
import * as is from "../definition/options.js";
import { aborted, AdmissionError } from "../errors.js";
import type { RecallMatch, RecallPage } from "../facilities/recall/recall.js";
import { readUsage } from "../inference/usage.js";
import { ignore } from "../support/async.js";
import type { Message, MessageInput } from "../transcript/message.js";
import { Call, type CallSetup } from "./call.js";
import type { Hold } from "./hold.js";
import type { LoopRuntime } from "./loop-runtime.js";
import { modelSource, type ModelSource } from "./rig-options.js";

export interface WriteOptions {
  /**
   * `"host"` marks user-role messages that the user did not write, such as reminders and attached files.
   * They never authorize anything. A function decides for each user-role message.
   */
  origin?: Origin | ((message: Message, index: number) => Origin);
}

/** @internal */
export const loopOption = z.custom<LoopRef>().optional();
/** @internal */
export const originOption = z
  .union([z.enum(["user", "host"]), is.callback<OriginOf>()], 'must be "user", "host" or a function')
  .optional();
const writeOptions = is.options({ origin: originOption });
const modelChange = is.options({ model: modelSource, contextWindow: is.contextWindow.optional() });
const byUser: OriginOf = () => "user";

/** A loop, its name or its id. */
export type LoopRef = Loop | string;

/** One conversation of the host's. */
export class Loop {
  readonly #runtime: LoopRuntime;
  readonly #hold: Hold;

  /** @internal */
  constructor(runtime: LoopRuntime, hold: Hold) {
    this.#runtime = runtime;
    this.#hold = hold;
  }

  get id(): string {
    return this.#runtime.id;
  }

  get name(): string {
    return this.#runtime.opened.name;
  }

  /** What the model should see now. The array is yours; the messages in it are frozen. */
  get messages(): Message[] {
    return this.#runtime.conversation.view.messages;
  }

  /** The size of `messages`: an estimate, corrected by `reportUsage`. */
  get tokens(): number {
    return this.#runtime.tokens;
  }

  get contextWindow(): number {
    return this.#runtime.contextWindow;
  }

  /**
   * Resolves when the messages are durable. All are stored, or none. Up to 1,024 are copied at once; leave a
   * longer array's messages alone until then.
   */
  append(messages: readonly MessageInput[], options?: WriteOptions): Promise<void> {
    return this.#hold.write(this.#runtime, () =>
      this.#runtime.append([...requireArray(messages)], originOf(options)),
    );
  }

  /** For hosts that own the transcript: give it what you have. The loop follows, and stores only what differs. */
  sync(history: readonly MessageInput[], options?: WriteOptions): Promise<void> {
    const runtime = this.#runtime;
    return this.#hold.write(runtime, () =>
      runtime.sync([...requireArray(history)], {
        originOf: originOf(options),
        mayTakeBack: true,
        check({ changesPast }) {
          // A call that is under way rests on a history that is gone.
          if (changesPast) runtime.latestCall = undefined;
        },
        read: ignore,
      }),
    );
  }

  /** `messages`, compacted first if that is due. If compaction fails, it gives the old view and emits `fault`. */
  context({ signal }: { signal?: AbortSignal } = {}): Promise<Message[]> {
    const runtime = this.#runtime;
    return this.#hold.operate(runtime, async () => {
      if (signal?.aborted) throw aborted(signal);
      await runtime.settled();
      await runtime.compactor.keepWithinWindow(signal);
      return runtime.show(runtime.conversation.view).messages;
    });
  }

  /** The best matches in the whole history, summarized parts included. They are a record, and authorize nothing. */
  recall(request: { query: string }): Promise<RecallMatch[]>;
  /** One message, a page at a time. */
  recall(request: { position: number; offset?: number }): Promise<RecallPage>;
  recall(request: object): Promise<RecallMatch[] | RecallPage> {
    return this.#hold.operate(this.#runtime, () => this.#runtime.recall.answer(request));
  }

  /** Takes effect from the next run on. It is not stored, so a restored session has the rig's model again. */
  setModel(model: ModelSource, options?: { contextWindow?: number }): void {
    const change = is.parseArguments(modelChange, { ...options, model });
    this.#runtime.setModel(change.model, change.contextWindow ?? this.#runtime.contextWindow);
  }

  /** Corrects the token estimate with the provider's count for the view that `context()` gave last. */
  reportUsage(usage: { inputTokens?: number | { total?: number } }): void {
    const tokens = readUsage(usage)?.inputTokens;
    if (tokens) this.#runtime.reportInputTokens(tokens);
  }

  /** Waits for the loop's calls and runs, then calls its `onClose`. */
  close(): Promise<void> {
    return this.#hold.runtime.loops.close(this.#runtime);
  }

  /** @internal */
  expectRecallTool(name: string): void {
    this.#runtime.compactor.agent.recallTool ??= name;
  }

  /** @internal A loop serves the first of a framework's threads that asks. */
  serves(thread: string): boolean {
    return (this.#runtime.thread ??= thread) === thread;
  }

  /** @internal */
  beginCall(options: CallSetup): Call {
    this.#hold.requireOpen();
    return new Call(this.#runtime, options);
  }
}

function requireArray(messages: unknown): readonly unknown[] {
  if (Array.isArray(messages)) return messages;
  throw new AdmissionError("invalid_input", "Messages must be given as an array");
}

function originOf(options: WriteOptions | undefined): OriginOf {
  const { origin } = options === undefined ? {} : is.parseArguments(writeOptions, options);
  return typeof origin === "string" ? () => origin : (origin ?? byUser);
}
