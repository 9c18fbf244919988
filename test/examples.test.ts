import { existsSync } from "node:fs";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { hasOutsideData, node, outsideData, projectRoot, tempFolder } from "./support/files.js";
import { chatCompletion, loopback } from "./support/loopback.js";
import { user, workLog } from "./support/messages.js";

const example = (name, args = [], options = {}) =>
  node([`${projectRoot}examples/${name}.js`, ...args], options);
const saved = (content) => `${tempFolder({ "t.json": content })}/t.json`;

describe("the demo", () => {
  test("compacts, reviews with real evidence and restores, and says that its model is none", async () => {
    const { code, stdout } = await example("demo");
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /not a language model[^]*Compacted \d+ messages[^]*allow +wc[^]*has \d+ bytes[^]*ask +rm[^]*actors\/[^]*restored from SQLite/,
    );
    expect(stdout.match(/HustleCompleted/g)).toHaveLength(3);
  });

  test.skipIf(!hasOutsideData)("compacts a real transcript", async () => {
    expect((await example("demo", [`${outsideData}/transcripts/long-coding-task.json`])).stdout).toMatch(
      /Compacted 914 messages to \d{1,3},/,
    );
  });

  test("reads a transcript as Windows saves it", async () => {
    const file = saved(`\ufeff${JSON.stringify(workLog(), null, 1).replaceAll("\n", "\r\n")}`);
    expect((await example("demo", [file])).stdout).toContain("Compacted 41 messages");
  });

  test.each([
    [() => "missing.json", /missing\.json.*no such file/],
    [() => saved('[{"role":'), /as UTF-8 JSON: Unexpected end/],
    [() => saved(Buffer.from("\ufeff[]", "utf16le")), /not valid for encoding utf-8/],
    [() => saved('{"messages":[]}'), /must hold an array/],
    [() => saved(JSON.stringify([user("a"), { role: "user" }])), /Message 1 must have a string or an array/],
  ])("names what is wrong with a file (%#)", async (file, message) => {
    expect(await example("demo", [file()])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });

  test.each([
    ["llama", (text) => chatCompletion({ content: text })],
    [
      "anthropic:claude-sonnet-4-5",
      (text) => ({
        type: "message",
        content: [{ type: "text", text }],
        stop_reason: "end_turn",
        usage: { input_tokens: 0, output_tokens: 1 },
      }),
    ],
    [
      "openai:gpt-5",
      (text) => ({
        id: "r",
        created_at: 1,
        output: [
          {
            type: "message",
            id: "m",
            role: "assistant",
            content: [{ type: "output_text", text, annotations: [] }],
          },
        ],
      }),
    ],
  ])("uses the real provider package for --model %s", async (model, reply) => {
    const server = await loopback(({ tools }) => ({
      body: reply(tools ? JSON.stringify(assessment().answer) : "FROM THE SERVER"),
    }));
    const env = { ...process.env, OPENAI_API_KEY: "test", ANTHROPIC_API_KEY: "test" };
    const { stdout } = await example("demo", ["--base-url", server.baseURL, "--model", model], { env });
    expect(stdout).toMatch(/FROM THE SERVER[^]*allow +wc/);
    expect(stdout).not.toContain("stand-in");
    expect(server.requests[0].model).toBe(model.split(":").at(-1));
  });
});

test.each(["coding-agent", "langchain-agent"])(
  "%s runs a safe command, and asks before a risky one",
  async (name) => {
    const cwd = tempFolder({ "kept/a": "", "gone/b": "" });
    const { code, stdout } = await example(name, [], {
      cwd,
      input: "$ ls\n$ rm -r kept\nn\n$ rm -r gone\ny\n",
    });
    expect([code, existsSync(`${cwd}/kept`), existsSync(`${cwd}/gone`)]).toEqual([0, true, false]);
    expect(stdout).toMatch(/> Result: gone\nkept\n[^]*among them a\.[^]*\[y\/N\]/);
  },
);

test("the custom tool shows the reviewer what a script runs", async () => {
  const cwd = tempFolder({
    "package.json": JSON.stringify({ scripts: { pretest: "rm -rf ~", test: "vitest" } }),
  });
  expect((await example("custom-tool/main", [], { cwd })).stdout).toBe(
    "ask\npretest: rm -rf ~\ntest: vitest\n",
  );
});
