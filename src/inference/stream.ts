/** A model's result, and its two-way translation to a stream of parts. */

interface Writing {
  type: "text" | "reasoning";
  text: string;
  providerMetadata?: object;
}

interface Call {
  type: "tool-call";
  toolCallId?: string;
  toolName: string;
  input?: unknown;
  providerMetadata?: object;
}

export interface ModelResult {
  content: (Writing | Call)[];
  finishReason?: string | { unified: string; raw?: string };
  usage?: unknown;
  structuredOutputText?: string;
  response?: { id?: string; modelId?: string };
}

export type StreamPart =
  | Call
  | {
      type: `${Writing["type"]}-${"start" | "delta" | "end"}`;
      id: string;
      delta?: string;
      providerMetadata?: object;
    }
  | ({ type: "finish" } & Pick<ModelResult, "finishReason" | "usage">)
  | { type: "error"; error: unknown };

const WRITING_PART = /^(text|reasoning)-(start|delta|end)$/;

/** Specification v2 gives a bare word, and the later ones the server's own word beside it. */
export function finishOf({ finishReason }: ModelResult): { unified?: string; raw?: string } {
  return typeof finishReason === "string" ? { unified: finishReason } : { ...finishReason };
}

/** Builds a result from the parts of a stream, as they come. */
export class Assembly {
  /** Until a finish part says otherwise, the stream has broken off. */
  readonly result: ModelResult = { content: [], finishReason: "interrupted" };
  readonly #open = new Map<string, Writing>();

  add(part: StreamPart): void {
    const { result } = this;
    if (part.type === "tool-call") result.content.push(part);
    else if (part.type === "finish") {
      result.finishReason = part.finishReason;
      result.usage = part.usage;
    } else if (part.type !== "error" && WRITING_PART.test(part.type)) {
      const type = part.type.startsWith("text") ? "text" : "reasoning";
      let writing = this.#open.get(type + part.id);
      // Some providers give each text of a reply the same id.
      if (!writing || part.type.endsWith("start")) {
        writing = { type, text: "" };
        this.#open.set(type + part.id, writing);
        result.content.push(writing);
      }
      writing.text += part.delta ?? "";
      writing.providerMetadata = part.providerMetadata ?? writing.providerMetadata;
    }
  }
}

/** Throws what an error part holds. */
export async function collectStream(streamed: unknown, signal?: AbortSignal): Promise<ModelResult> {
  const assembly = new Assembly();
  for await (const part of (streamed as { stream: AsyncIterable<StreamPart> }).stream) {
    signal?.throwIfAborted();
    if (part.type === "error") throw part.error;
    assembly.add(part);
  }
  return assembly.result;
}

export function streamParts({ content, finishReason, usage }: ModelResult): StreamPart[] {
  const parts = content.flatMap((part, at): StreamPart[] => {
    if (part.type === "tool-call") return [part];
    const id = String(at);
    return [
      { type: `${part.type}-start`, id },
      { type: `${part.type}-delta`, id, delta: part.text },
      { type: `${part.type}-end`, id },
    ];
  });
  return [...parts, { type: "finish", finishReason, usage }];
}
