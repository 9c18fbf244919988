/** Reads the errors of the AI SDK's providers (`statusCode`) and of vendors' own clients (`status`). */
import { codeOf, messageOf } from "../errors.js";
import { isObject } from "../support/data.js";

const DEFAULT_RETRY_DELAY_MS = 250;
const MAX_CAUSES = 6;
const NETWORK_CODE =
  /^(ECONN(RESET|REFUSED|ABORTED)|ETIMEDOUT|EPIPE|EAI_AGAIN|ENOTFOUND|E(NET|HOST)UNREACH|UND_ERR_)/;
const GOOGLE_RETRY_DELAY = /"retryDelay"\s*:\s*"([\d.]+)s"/;

const OVERFLOW = new RegExp(
  [
    "context[_ ](length|window|size|limit)[_ ](exceeded|has been exceeded)",
    "(exceeds?|exceeded|greater than|longer than) [^.]{0,40}context[_ ](length|window|size|limit)",
    "maximum (context|prompt) length",
    "(prompt|input) (is )?too long",
    "input token count[^.]{0,40} exceeds",
    "reduce the length of the messages",
    "request_too_large",
    "ContextOverflowError",
  ].join("|"),
  "i",
);

/** The error, then what it wraps. The AI SDK's `RetryError` keeps its cause in `lastError`. */
function causes(error: unknown): Record<string, unknown>[] {
  const chain: Record<string, unknown>[] = [];
  for (let link = error; isObject(link) && chain.length < MAX_CAUSES; link = link.cause ?? link.lastError) {
    chain.push(link);
  }
  return chain;
}

export function statusOf(error: unknown): number | undefined {
  return causes(error)
    .map((link) => link.statusCode ?? link.status)
    .find((status) => typeof status === "number");
}

/** Whether a provider refused a request because the prompt does not fit the model's window. */
export function isContextOverflow(error: unknown): boolean {
  // A rate limit speaks of tokens too, but a shorter prompt is not the cure.
  if (statusOf(error) === 429) return false;
  return causes(error).some((link) =>
    [link.name, link.message, link.code, link.responseBody].some(
      (text) => typeof text === "string" && OVERFLOW.test(text),
    ),
  );
}

/** How long to wait before trying again; nothing if another try cannot help. */
export function retryDelayMs(error: unknown): number | undefined {
  if (!isTransient(error)) return undefined;
  const asked = causes(error).map(requestedDelayMs);
  return asked.find((delay) => delay >= 0) ?? DEFAULT_RETRY_DELAY_MS;
}

function isTransient(error: unknown): boolean {
  const status = statusOf(error);
  // A connection can also break after a successful status has arrived.
  if (status !== undefined && status >= 400) return status === 408 || status === 429 || status >= 500;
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
