/** Gets one result from a model, in the way that its server requires. */
import type { CallOptions, Model } from "./model.js";
import { isContextOverflow } from "./overflow.js";
import { RATE_LIMITED, says, statusOf } from "./provider-errors.js";
import { adaptRequest, traitsOf } from "./providers.js";
import { collectStream, type ModelResult } from "./stream.js";

/** Node's `fetch` waits no longer for a response to begin. */
const HEADERS_TIMEOUT_MS = 300_000;
const TOO_SLOW_UNSTREAMED = /UND_ERR_HEADERS_TIMEOUT|Headers Timeout Error/;
const STREAM_DEMANDED =
  /\bstream.{0,30}\b(must|required|only|true)\b|\b(only|must|requires?|use)\b.{0,30}\bstream|non-?stream|doGenerate.{0,30}\b(not|un)|not implemented/i;
const EVENT_STREAM = /^(data|event): /m;
const OUTPUT_CAP_REFUSED = /maximum tokens you requested|max_?tokens/i;

/** Models that have shown that they answer only by stream. */
const streamers = new WeakSet<Model>();

/** `timeoutMs` is how long the caller is prepared to wait. Throws the provider's own error. */
export async function generate(model: Model, request: CallOptions, timeoutMs: number): Promise<ModelResult> {
  const { maxOutputTokens, countsStreams } = traitsOf(model);
  const options = adaptRequest(model, request);
  const mayBeSlow = timeoutMs > HEADERS_TIMEOUT_MS && countsStreams === true;
  if (maxOutputTokens && !options.maxOutputTokens) {
    try {
      return await send(model, { ...options, maxOutputTokens }, mayBeSlow);
    } catch (error) {
      // An older or smaller model has no room for the cap that we chose.
      const isRefused = statusOf(error) !== RATE_LIMITED && says(error, OUTPUT_CAP_REFUSED);
      if (!isRefused && !isContextOverflow(error)) throw error;
    }
  }
  return send(model, options, mayBeSlow);
}

/** Streaming is the second choice, because many servers count tokens only when they do not stream. */
async function send(model: Model, options: CallOptions, mayBeSlow: boolean): Promise<ModelResult> {
  if (model.doStream && (mayBeSlow || streamers.has(model))) return stream(model, options);
  try {
    return (await model.doGenerate(options as never)) as ModelResult;
  } catch (error) {
    if (!model.doStream || !callsForStream(error) || options.abortSignal?.aborted) throw error;
    // The run's deadline may not leave time for this stream, and the next run should not wait again.
    if (says(error, TOO_SLOW_UNSTREAMED)) streamers.add(model);
    const result = await stream(model, options);
    streamers.add(model);
    return result;
  }
}

export async function stream(model: Model, options: CallOptions): Promise<ModelResult> {
  return collectStream(await model.doStream!(options as never), options.abortSignal);
}

function callsForStream(error: unknown): boolean {
  const status = statusOf(error);
  if (status === 200) return says(error, EVENT_STREAM);
  const isOutage = status === RATE_LIMITED || (status !== undefined && status >= 500 && status !== 501);
  return says(error, TOO_SLOW_UNSTREAMED) || (!isOutage && says(error, STREAM_DEMANDED));
}
