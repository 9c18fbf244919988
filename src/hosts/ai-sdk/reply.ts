import type { ModelResult } from "../../inference/stream.js";
import { readUsage } from "../../inference/usage.js";
import { sameData } from "../../support/data.js";
import { parseArguments } from "../../transcript/arguments.js";
import type { Message } from "../../transcript/message.js";

/** A part of a model's result, or of the step that the AI SDK makes of it. */
export interface Content {
  readonly type: string;
  readonly text?: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: unknown;
  readonly providerExecuted?: boolean;
  readonly providerMetadata?: unknown;
}

/** A model's reply to one step. The model middleware fills it in as it arrives. */
export class Reply {
  result: { readonly content: readonly Content[] } & Pick<ModelResult, "usage"> = { content: [] };
  /** No more will come, whether it is whole or has broken off. */
  isOver = false;

  /** Unknown if the provider ran tools of its own, since it then adds up the requests that it made. */
  get inputTokens(): number | undefined {
    const { content, usage } = this.result;
    const isSummed = content.some(({ type, providerExecuted }) => type === "tool-call" && providerExecuted);
    return isSummed ? undefined : readUsage(usage)?.inputTokens;
  }

  /** Near enough to the AI SDK's own form for that, when it comes, to be read as the same message. */
  get messages(): Message[] {
    const content = this.result.content.flatMap((part): object[] => {
      const { type, text, toolCallId, toolName, providerMetadata: providerOptions } = part;
      if (type === "reasoning" || (type === "text" && text !== "")) return [{ type, text, providerOptions }];
      if (type !== "tool-call" || part.providerExecuted) return [];
      return [{ type, toolCallId, toolName, input: inputOf(part), providerOptions }];
    });
    return content.length > 0 ? [{ role: "assistant", content } as Message] : [];
  }

  /** Whether it makes a call with this id, and with this input if one is given. */
  calls(toolCallId: string, input?: unknown): boolean {
    return this.result.content.some(
      (part) =>
        part.type === "tool-call" &&
        part.toolCallId === toolCallId &&
        (input === undefined || sameData(inputOf(part), input)),
    );
  }

  /** Whether a step's content is this reply's. */
  is(content: readonly Content[]): boolean {
    return this.isOver && outlineOf(content) === outlineOf(this.result.content);
  }
}

function inputOf({ input }: Content): unknown {
  return typeof input === "string" ? (parseArguments(input) ?? {}) : input;
}

function outlineOf(content: readonly Content[]): string {
  const texts = content.map(({ type, text }) => (type === "text" ? text : ""));
  const callIds = content.map(({ type, toolCallId }) => (type === "tool-call" ? toolCallId : ""));
  return [...texts, ...callIds].join("");
}
