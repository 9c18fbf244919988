// The options that the examples share, and their manners on a terminal.
import { parseArgs } from "node:util";
import { STAND_IN_NOTICE, standIn } from "./stand-in.js";

const OPTIONS = `Options:
  --model openai:NAME | anthropic:NAME   A hosted model; needs OPENAI_API_KEY or ANTHROPIC_API_KEY
  --base-url URL --model NAME            An OpenAI-compatible server: Ollama, llama.cpp, vLLM
  --context-window TOKENS                The model's window (default 128000, or 8192 for such a server)`;

/** A model on a CPU may take minutes to read a prompt. */
const LOCAL = { contextWindow: 8192, overrides: { timeoutMs: 900_000 } };
const HOSTED = { contextWindow: 128_000, overrides: {} };

// A reader such as `head` may leave early, and the example should still shut down and clean up.
process.stdout.on("error", (error) => {
  if (error.code !== "EPIPE") throw error;
});

export async function readCommandLine(usage) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      model: { type: "string" },
      "base-url": { type: "string" },
      "context-window": { type: "string" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) {
    console.log(`Usage: ${usage}\n\n${OPTIONS}`);
    process.exit();
  }
  const model = await chooseModel(values.model, values["base-url"]);
  print(`Model: ${model === standIn ? STAND_IN_NOTICE : `${model.provider} ${model.modelId}`}`);
  const { contextWindow, overrides } = model.provider === "local.chat" ? LOCAL : HOSTED;
  return { model, contextWindow: Number(values["context-window"] ?? contextWindow), overrides, positionals };
}

async function chooseModel(name, baseURL) {
  if (!name && !baseURL) return standIn;
  if (!name) throw new Error("--base-url needs --model NAME");
  const [, provider, modelId] = /^(openai|anthropic):(.+)/.exec(name) ?? [];
  if (provider === "openai") return (await import("@ai-sdk/openai")).createOpenAI({ baseURL })(modelId);
  if (provider === "anthropic") {
    return (await import("@ai-sdk/anthropic")).createAnthropic({ baseURL })(modelId);
  }
  if (!baseURL) throw new Error("--model must be openai:NAME or anthropic:NAME, or come with --base-url");
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  return createOpenAICompatible({
    name: "local",
    baseURL,
    includeUsage: true,
    supportsStructuredOutputs: true,
  })(name);
}

/** Text from a model, a tool or a file must not steer the terminal. */
export const harmless = (text) => text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

export const print = (text = "") => console.log(harmless(text));

export function fail(error) {
  console.error(`Error: ${harmless(error.message)}`);
  process.exitCode = 1;
}
