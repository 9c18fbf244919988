/** OpenTelemetry, if the host has installed it. Tracing never fails the work that it describes. */
import { createRequire } from "node:module";
import type * as OpenTelemetry from "@opentelemetry/api";
import { attempt } from "./attempt.js";

export type Attributes = Record<string, string | number | string[] | undefined>;

let loaded: { api: typeof OpenTelemetry | undefined } | undefined;

/** `import()` would miss the first spans, and awaiting it at the top would break `require()` of this package. */
function openTelemetry(): typeof OpenTelemetry | undefined {
  loaded ??= {
    api: attempt(() => {
      const require = createRequire(import.meta.url);
      return require("@opentelemetry/api") as typeof OpenTelemetry;
    }),
  };
  return loaded.api;
}

export class Span {
  readonly #span: OpenTelemetry.Span | undefined;
  readonly #context: OpenTelemetry.Context | undefined;
  readonly #children: Span[] = [];

  /** Without a `parent`, it starts under the host's active span. */
  constructor(name: string, kind: "INTERNAL" | "CLIENT", attributes: Attributes, parent?: Span) {
    const api = openTelemetry();
    if (!api) return;
    const outer = (parent && parent.#context) ?? api.context.active();
    const options = { kind: api.SpanKind[kind], attributes };
    this.#span = attempt(() => api.trace.getTracer("hustle-runtime").startSpan(name, options, outer));
    this.#context = this.#span && api.trace.setSpan(outer, this.#span);
    if (parent?.isRecording) parent.#children.push(this);
  }

  get isRecording(): boolean {
    return this.#span?.isRecording() ?? false;
  }

  /** Spans that `work` starts, such as an HTTP client's, become children of this one. */
  during<T>(work: () => T): T {
    return this.#context ? openTelemetry()!.context.with(this.#context, work) : work();
  }

  set(attributes: Attributes): void {
    if (this.isRecording) this.#span!.setAttributes(attributes);
  }

  /** Children that were abandoned end with it. An error's message is left out, since it may quote content. */
  end(errorType?: string): void {
    if (!this.isRecording) return;
    for (const child of this.#children) child.end(errorType);
    this.set({ "error.type": errorType });
    if (errorType) this.#span!.setStatus({ code: openTelemetry()!.SpanStatusCode.ERROR });
    attempt(() => this.#span!.end());
  }
}
