import type { ToolCall } from "@langchain/core/messages";
import * as langchain from "langchain";
import { isObject } from "../../support/data.js";

/**
 * LangChain shows a tool's error to the model, but once any middleware wraps tool calls it ends the run instead,
 * unless the error is a `ToolInvocationError`. So a tool's own error is passed on as one, worded as it would have been.
 */
export function asToolFailure(error: unknown, call: ToolCall, signal: AbortSignal | undefined): unknown {
  const { MiddlewareError, ToolInvocationError } = langchain;
  const isInterrupt = isObject(error) && error.is_bubble_up === true;
  if (
    isInterrupt ||
    signal?.aborted ||
    MiddlewareError.isInstance(error) ||
    ToolInvocationError.isInstance(error)
  ) {
    return error;
  }
  const message = `${String(error)}\n Please fix your mistakes.`;
  return Object.assign(new ToolInvocationError(error, call), { message, cause: error });
}
