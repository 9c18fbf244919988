import { readFileSync } from "node:fs";
import { createHash } from "node:crypto";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { clipMiddle, clipToTokens, headWithinBytes } from "../../src/transcript/text.js";
import { estimateText } from "../../src/transcript/tokens.js";
import { projectRoot } from "../support/files.js";

const mixedText = fc.string({ unit: fc.constantFrom("a", " ", "é", "漢", "😀", "👩‍🔬"), maxLength: 200 });

test("no clip splits a surrogate pair, and each keeps to its bound", () => {
  fc.assert(
    fc.property(mixedText, fc.nat(300), (text, size) => {
      for (const clipped of [clipMiddle(text, size), clipToTokens(text, size), headWithinBytes(text, size)]) {
        expect(clipped.isWellFormed()).toBe(true);
      }
      expect(Buffer.byteLength(headWithinBytes(text, size))).toBeLessThanOrEqual(size);
      expect(estimateText(clipToTokens(text, size + 30))).toBeLessThanOrEqual(size + 30);
    }),
    { unbiased: true, seed: 1, numRuns: 500 },
  );
});

test("a clip keeps both ends and says how much is gone", () => {
  expect(clipMiddle("abcdefghij", 4)).toBe("ab\n[… 6 characters clipped …]\nij");
});

const file = (path) => readFileSync(projectRoot + path, "utf8");
const nonAscii = (locale) => file(`node_modules/zod/v4/locales/${locale}.js`).replace(/[\0-\x7f]+/g, " ");
const digests = (encoding) =>
  Array.from({ length: 200 }, (_, at) => createHash("sha512").update(String(at)).digest(encoding)).join("\n");

test.each([
  ["prose", file("LICENSE")],
  ["code", file("src/actors/run.ts")],
  ["minified code", file("node_modules/comlink/dist/esm/comlink.min.js")],
  ["JSON", file("package-lock.json")],
  ["Chinese", nonAscii("zh-CN")],
  ["Japanese", nonAscii("ja")],
  ["Korean", nonAscii("ko")],
  ["Russian", nonAscii("ru")],
  ["hex", digests("hex")],
  ["base64", digests("base64")],
])("the estimate for %s is near the o200k count, and errs high", (_, text) => {
  const ratio = estimateText(text) / countTokens(text);
  expect(ratio).toBeGreaterThan(0.9);
  expect(ratio).toBeLessThan(1.8);
});
