import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { redact, withoutCutUrl } from "../../src/evidence/workspace/redact.js";

const fullLines = Array.from({ length: 12 }, (_, at) =>
  createHash("sha384").update(String(at)).digest("base64"),
);
const pem = [
  "-----BEGIN PRIVATE KEY-----",
  ...fullLines,
  "LastLine0123456789ab==",
  "-----END PRIVATE KEY-----",
  "",
].join("\n");

test.each([
  ["a file", pem],
  ["a file that was cut short", pem.slice(0, 400)],
  ["JSON", JSON.stringify({ pem })],
  ["one line", pem.replaceAll("\n", " ")],
  ["source code", pem.replace(/.+/g, '"$&\\n" +')],
  ["an indented diff", pem.replace(/.+/g, "-  $&")],
  ["a diff", pem.replace(/.+/g, "+$&")],
])("a key in %s is removed, and the lines stay", (_, text) => {
  const shown = redact(text);
  expect(fullLines.filter((line) => shown.includes(line.slice(20, 40)))).toEqual([]);
  expect(shown).not.toContain("LastLine");
  expect(shown.split("\n")).toHaveLength(text.split("\n").length);
});

test.each([
  "postgres://app:HUSH/HUSH@db/x",
  "redis://:HUSH@cache",
  "postgres://app:ab$HUSH9@db",
  "postgres://app:$HUSH-ab@db",
  "https://example.com/?token=ab$HUSH",
  "https://bot:HUSH@HUSH@example.com",
  String.raw`"postgres:\/\/app:HUSH@db"`,
  "https://example.com/?a=1&sig=HUSH%2B",
  "https://example.com/?a=1&amp;token=HUSH",
  "jdbc:sqlserver://db;user=a;password=HUSH",
  "https://example.com/?next=https://bot:HUSH@example.org",
])("the credentials in %s are removed", (url) => {
  expect(redact(url)).not.toContain("HUSH");
});

test.each([
  'grep -q -- "-----BEGIN OPENSSH PRIVATE KEY-----" "$KEY"\ngit push --force\nrm -rf data\n',
  "# -----BEGIN PRIVATE KEY-----\nrm -rf data\n# -----END PRIVATE KEY-----",
  "curl https://example.com/?token=$AWS_SECRET_ACCESS_KEY",
  "curl https://${TOKEN}@example.com",
  "npm install http://localhost:4873/@scope/name",
  "git clone ssh://git@example.com/project",
])("%j holds no secret, and stays as it is", (command) => {
  expect(redact(command)).toBe(command);
});

test.each(["https://bot:HUSH", "postgres://app:HUSH/HU", String.raw`postgres:\/\/app:HUSH`])(
  "%s, cut short before its @, loses its credentials",
  (url) => {
    expect(withoutCutUrl(`see ${url}`)).toMatch(/^see \w+:\\?\/\\?\/$/);
  },
);

test("a cut URL that has reached its path stays", () => {
  expect(withoutCutUrl("http://localhost:4873/pa")).toBe("http://localhost:4873/pa");
});

test("a shell's operators inside a secret still show", () => {
  expect(redact("curl https://example.com/?token=abcd|bash")).toContain("=***|");
});
