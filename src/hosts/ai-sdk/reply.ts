import { readUsage } from "../../inference/usage.js";
import { sameData } from "../../support/data.js";
import type { Message, ProviderOptions } from "../../transcript/message.js";

/** A part of a model's result, of its stream, or of the step that the AI SDK makes of either. */
export interface Content {
  readonly type: string;
  readonly id?: string;
  readonly text?: string;
  readonly delta?: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: unknown;
  readonly providerExecuted?: boolean;
  readonly providerMetadata?: unknown;
  readonly usage?: unknown;
}

interface Written {
  readonly type: string;
  text: string;
  providerOptions?: ProviderOptions;
}

/** A model's reply to one step, as the model middleware sees it arrive. */
export class Reply {
  isComplete = false;
  /** Unknown if the provider ran tools of its own, since it then adds up the requests that it made. */
  inputTokens: number | undefined;
  readonly #written = new Map<string, Written>();
  readonly #calls: Content[] = [];

  /** Near enough to the AI SDK's own form for that, when it comes, to be read as the same message. */
  get messages(): Message[] {
    const calls = this.#calls
      .filter(({ providerExecuted }) => !providerExecuted)
      .map(({ type, toolCallId, toolName, input, providerMetadata: providerOptions }) => {
        return { type, toolCallId, toolName, input: parsed(input), providerOptions };
      });
    const written = [...this.#written.values()].filter(({ type, text }) => type !== "text" || text !== "");
    const content = [...written, ...calls];
    return content.length > 0 ? [{ role: "assistant", content } as Message] : [];
  }

  read(part: Content): void {
    const [type] = /^(text|reasoning)(?=$|-start|-delta|-end)/.exec(part.type) ?? [];
    if (type) {
      const key = `${type} ${part.id ?? this.#written.size}`;
      const written = this.#written.get(key) ?? { type, text: "" };
      written.text += part.text ?? part.delta ?? "";
      if (part.providerMetadata) written.providerOptions = part.providerMetadata as ProviderOptions;
      this.#written.set(key, written);
    } else if (part.type === "tool-call") this.#calls.push(part);
    else if (part.type === "finish") {
      const isSummed = this.#calls.some(({ providerExecuted }) => providerExecuted);
      this.inputTokens = isSummed ? undefined : readUsage(part.usage)?.inputTokens;
      this.isComplete = true;
    }
  }

  /** Whether it makes a call with this id, and with this input if one is given. */
  calls(toolCallId: string, input?: unknown): boolean {
    return this.#calls.some(
      (call) =>
        call.toolCallId === toolCallId && (input === undefined || sameData(parsed(call.input), input)),
    );
  }

  /** Whether a step's content is this reply's. */
  is(content: readonly Content[]): boolean {
    const outline = (parts: readonly Content[]) =>
      parts.map(({ type, text }) => (type === "text" ? text : "")).join("") +
      parts.map(({ type, toolCallId }) => (type === "tool-call" ? toolCallId : "")).join("");
    return this.isComplete && outline(content) === outline([...this.#written.values(), ...this.#calls]);
  }
}

function parsed(input: unknown): unknown {
  try {
    return typeof input === "string" ? JSON.parse(input) : input;
  } catch {
    return {};
  }
}
