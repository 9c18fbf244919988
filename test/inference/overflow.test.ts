import { isContextOverflow } from "hustle-runtime";
import { expect, test } from "vitest";
import { httpError } from "../support/rig.js";

/** The ways in which one refusal reaches us: thrown, wrapped, or as the value of a stream's error part. */
const formsOf = (message) => [
  httpError(400, { message }),
  httpError(400, { responseBody: JSON.stringify({ error: { message } }) }),
  new Error("wrapped", { cause: httpError(400, { message }) }),
  { lastError: httpError(400, { message }) },
  message,
  { type: "error", error: { message } },
  { type: "response.failed", response: { status: "failed", error: { message } } },
  { code: 400, message: "Provider returned error", metadata: { raw: message } },
];

test.each([
  ["prompt is too long: 210000 tokens > 200000 maximum", true],
  ["This model's maximum context length is 8192 tokens.", true],
  ["Your input exceeds the context window of this model.", true],
  ["The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", true],
  [
    "Unable to submit request because the input token count is 32825 but model only supports up to 32768.",
    true,
  ],
  ["the request exceeds the available context size, try increasing it", true],
  ["Input is too long for requested model.", true],
  ["Invalid request: Your request exceeded model token limit: 262144", true],
  ["prompt token count of 130000 exceeds the limit of 128000", true],
  ["Input Tokens Exceeded: Number of input tokens exceeds maximum length.", true],
  ["too many images and documents: 21 + 0 > 20", true],
  ["Unsupported parameter: 'max_tokens'", false],
  ["The maximum tokens you requested exceeds the model limit of 4096.", false],
  ["Too many input tokens per day, please wait before trying again.", false],
  ["context deadline exceeded", false],
])("%j: %s", (message, expected) => {
  expect(formsOf(message).filter((error) => isContextOverflow(error) !== expected)).toEqual([]);
  expect(isContextOverflow(httpError(429, { message }))).toBe(false);
});

test.each([
  [httpError(413), 0, true],
  [httpError(400), 0.2, false],
  [httpError(400), 0.75, true],
  [{ type: "invalid_request_error", message: "Refusé" }, 0.75, true],
  [httpError(200, { cause: { code: 400 } }), 0.75, true],
  [httpError(400, { message: "API key not valid" }), 0.99, false],
  [httpError(401), 0.99, false],
  [httpError(503), 0.99, false],
  [new Error("bug"), 0.99, false],
  [undefined, 0.99, false],
])("with no known wording, the status and the fill decide (%#)", (error, fill, expected) => {
  expect(isContextOverflow(error, { fill })).toBe(expected);
});
