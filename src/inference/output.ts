/** Finds the output in a model's last reply. Whatever is ambiguous is no output. */
import { isDeepStrictEqual } from "node:util";
import { badOutput } from "../errors.js";
import { attempt } from "../support/attempt.js";
import type { Reply } from "./exchange.js";

/** The tool through which a model that has evidence tools gives its structured output. */
export const ANSWER_TOOL = "answer";

const REASONING_TAG = /^<(think|thinking|reasoning)>/i;
/** Some chat templates open the block themselves. A tag in quotes is only spoken of. */
const CLOSING_TAG = /(?<![`"'])<\/think(ing)?>|<\/think(ing)?>(?![`"'])/i;
const FENCE = "```";

export function textOutput(reply: Reply): string {
  if (reply.calls.length > 0) {
    throw badOutput("invalid_output", "The model called a tool instead of answering");
  }
  const text = afterReasoning(reply.text);
  if (text === undefined) throw badOutput("invalid_output", "The model's reasoning never ends");
  if (text === "") throw badOutput("empty", "The model's reply has no text");
  return text;
}

export function jsonOutput(reply: Reply): unknown {
  const answer = reply.calls.find((call) => call.toolName === ANSWER_TOOL);
  if (!answer) {
    // A tag inside a JSON string ends no reasoning.
    const value =
      (reply.calls.length === 0 ? findJson(reply.text) : undefined) ?? findJson(textOutput(reply));
    if (value === undefined) throw badOutput("invalid_output", "The reply is not exactly one JSON value");
    return value;
  }
  if (reply.calls.length > 1) {
    throw badOutput("invalid_output", "The model made other calls beside its answer");
  }
  const written = findJson(reply.text) ?? findJson(afterReasoning(reply.text) ?? "");
  if (typeof written === "object" && !isDeepStrictEqual(written, answer.input)) {
    throw badOutput("invalid_output", "The reply holds two different answers");
  }
  return answer.input;
}

/** The text after any leading reasoning blocks; nothing if one is left open. */
function afterReasoning(reply: string): string | undefined {
  let text = reply.trim();
  const end = CLOSING_TAG.exec(text);
  if (end && !/<think/i.test(text.slice(0, end.index))) {
    text = text.slice(end.index + end[0].length).trimStart();
  }
  for (let opening = REASONING_TAG.exec(text); opening; opening = REASONING_TAG.exec(text)) {
    const closing = `</${opening[1]}>`;
    const at = text.indexOf(closing);
    if (at < 0) return undefined;
    text = text.slice(at + closing.length).trimStart();
  }
  return text;
}

/** The whole text as JSON, or else one fenced block with no second object and no reasoning around it. */
function findJson(text: string): unknown {
  if (text === "") return undefined;
  const whole = parse(text);
  if (whole !== undefined) return whole;
  const start = text.indexOf(FENCE);
  const end = text.lastIndexOf(FENCE);
  if (start === end || /\{|<\/?(think|reasoning)/i.test(text.slice(0, start) + text.slice(end))) {
    return undefined;
  }
  return parse(text.slice(start + FENCE.length, end).replace(/^json/i, ""));
}

function parse(text: string): unknown {
  return attempt((): unknown => JSON.parse(text));
}
