/** Reads the errors of the AI SDK's providers (`statusCode`) and of vendors' own clients (`status`). */
import { codeOf, messageOf } from "../errors.js";
import { isObject } from "../support/data.js";

export const RATE_LIMITED = 429;
const DEFAULT_RETRY_DELAY_MS = 250;
const MAX_CAUSES = 6;
const NETWORK_CODE =
  /^(ECONN(RESET|REFUSED|ABORTED)|ETIMEDOUT|EPIPE|EAI_AGAIN|ENOTFOUND|E(NET|HOST)UNREACH|UND_ERR_)/;
/** OpenAI also answers 429 to an account with no credit, and to one request that exceeds a minute's tokens. */
const NOT_ABOUT_RATE = /insufficient_quota|request too large/i;
const GOOGLE_RETRY_DELAY = /"retryDelay"\s*:\s*"([\d.]+)s"/;

/**
 * The error, then what it wraps. The AI SDK's `RetryError` keeps its cause in `lastError`. What a stream's error
 * part holds may be a bare string, or the server's own JSON with the error inside.
 */
function causes(error: unknown): Record<string, unknown>[] {
  const chain: Record<string, unknown>[] = [];
  let link = error;
  while (isObject(link) && chain.length < MAX_CAUSES) {
    chain.push(link);
    link = link.cause ?? link.lastError ?? link.error ?? link.response;
  }
  return typeof link === "string" ? [...chain, { message: link }] : chain;
}

export function statusOf(error: unknown): number | undefined {
  const statuses = causes(error)
    .map((link) => link.statusCode ?? link.status ?? link.code)
    .filter((status) => typeof status === "number")
    .filter((status) => status >= 200 && status < 600);
  // A failure can arrive inside a successful response.
  return statuses.find((status) => status >= 400) ?? statuses[0];
}

/** Whether the error, or any that it wraps, uses this wording. */
export function says(error: unknown, wording: RegExp): boolean {
  return causes(error).some(({ name, message, code, type, responseBody, metadata }) =>
    // OpenRouter passes on its upstream's words in `metadata.raw`.
    [name, message, code, type, responseBody, isObject(metadata) && metadata.raw].some(
      (text) => typeof text === "string" && wording.test(text),
    ),
  );
}

/** How long to wait before trying again; nothing if another try cannot help. */
export function retryDelayMs(error: unknown): number | undefined {
  return isTransient(error) ? (askedDelayMs(error) ?? DEFAULT_RETRY_DELAY_MS) : undefined;
}

/** How long the server asked to be left alone, if it said. */
export function askedDelayMs(error: unknown): number | undefined {
  return causes(error)
    .map(requestedDelayMs)
    .find((delay) => delay >= 0);
}

/** Whether the server refused the call for coming too soon after others. */
export function isRateLimit(error: unknown): boolean {
  return statusOf(error) === RATE_LIMITED && !says(error, NOT_ABOUT_RATE);
}

function isTransient(error: unknown): boolean {
  const status = statusOf(error);
  // A connection can also break after a successful status has arrived.
  if (status !== undefined && status >= 400) {
    return status === 408 || status === RATE_LIMITED || status >= 500;
  }
  return causes(error).some(
    (link) =>
      link.isRetryable === true ||
      NETWORK_CODE.test(codeOf(link) ?? "") ||
      messageOf(link) === "fetch failed",
  );
}

/** NaN if the server asked for nothing. */
function requestedDelayMs(error: Record<string, unknown>): number {
  const headers = error.responseHeaders ?? error.headers;
  const header = (name: string): unknown => {
    if (headers instanceof Headers) return headers.get(name);
    return isObject(headers) ? headers[name] : undefined;
  };
  const milliseconds = header("retry-after-ms");
  if (typeof milliseconds === "string") return Number(milliseconds);
  const after = header("retry-after") ?? GOOGLE_RETRY_DELAY.exec(String(error.responseBody))?.[1];
  if (typeof after !== "string") return NaN;
  return Number.isNaN(Number(after)) ? Math.max(0, Date.parse(after) - Date.now()) : Number(after) * 1000;
}
