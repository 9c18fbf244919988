/** A run, in the words of OpenTelemetry's GenAI conventions. */
import { RunError, type HustleError } from "../errors.js";
import { modelAttributes, usageAttributes } from "../inference/model-span.js";
import type { ModelKey } from "../inference/model.js";
import type { Usage } from "../inference/usage.js";
import { Span } from "../support/span.js";
import type { Invocation } from "./invocation.js";

export function startRunSpan(runId: string, sessionId: string, { spec, loop }: Invocation): Span {
  return new Span(`invoke_agent ${spec.name}`, "INTERNAL", {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": spec.name,
    "gen_ai.conversation.id": sessionId,
    "hustle.run.id": runId,
    "hustle.loop.id": loop.id,
  });
}

export function endRunSpan(
  span: Span,
  { model, usage }: { model?: ModelKey; usage?: Usage },
  error: HustleError | undefined,
): void {
  if (!span.isRecording) return;
  const stage = error instanceof RunError ? error.stage : undefined;
  span.set({ ...(model && modelAttributes(model)), ...usageAttributes(usage), "hustle.stage": stage });
  span.end(error?.reason);
}
