import { RATE_LIMITED, says, statusOf } from "./provider-errors.js";

/** From here on a prompt may well be too long, since token counts are estimates and a reply needs room too. */
const NEARLY_FULL = 0.7;
const TOO_LARGE = 413;
const REFUSALS = new Set([400, 422]);

const OVERFLOW = anyOf(
  /context[_ ](length|window|size|limit)[_ ](exceed|has been exceeded|overflow)/,
  /(exceed(s|ed)?|(greater|longer|larger) than)[_ ][^.]{0,40}context[_ ](length|window|size|limit)/,
  /maximum (context|prompt|input) length/,
  /(prompt|input) (is )?too (long|large)/,
  /(input|prompt) token count[^.]{0,60}(exceeds|only supports)/,
  /(input|prompt) (tokens?|length)[^.]{0,20} exceed/,
  /too many input tokens/,
  /exceeded model token limit/,
  /reduce the length of the messages/,
  /request[_ ](entity )?too[_ ]large|payload too large/,
  /too (many images|much media)|(at most|maximum( of)?|more than) \d+ image|number of images[^.]{0,30}exceed/,
  /ContextOverflowError/,
);

/** These speak of tokens too, but a shorter prompt is not the cure. */
const QUOTA = /rate[_ ]limit|throttl|quota|per (min|hour|day)/i;
const OTHER_CAUSE =
  /api[_ ]key|credit|billing|(unsupported|unknown|unrecognized)[_ ]|schema|signature|content[_ ](filter|policy)/i;

export interface OverflowClues {
  /** The tokens of the prompt that was refused, divided by the model's window. */
  readonly fill?: number;
}

/**
 * Whether a provider refused a request because the prompt is too large. `error` is what was thrown, or what a
 * stream's error part holds. With `fill`, an unexplained refusal of a nearly full prompt counts too.
 */
export function isContextOverflow(error: unknown, { fill = 0 }: OverflowClues = {}): boolean {
  const status = statusOf(error);
  if (status === TOO_LARGE) return true;
  if (status === RATE_LIMITED || says(error, QUOTA)) return false;
  if (says(error, OVERFLOW)) return true;
  const isRefusal = status ? REFUSALS.has(status) : says(error, /invalid_request|validationException/i);
  return isRefusal && fill >= NEARLY_FULL && !says(error, OTHER_CAUSE);
}

function anyOf(...wordings: RegExp[]): RegExp {
  return new RegExp(wordings.map(({ source }) => source).join("|"), "i");
}
