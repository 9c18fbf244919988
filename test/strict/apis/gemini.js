import { createGoogleGenerativeAI } from "@ai-sdk/google";
import {
  github,
  neutralCall,
  OVERFLOW_SOURCE,
  pieces,
  propertyEscapes,
  subschemas,
  textOrMedia,
  toolCall,
  toolResult,
} from "../wire.js";

const SIGNATURE = btoa("signed by the stand-in");
/** What Google tells clients to send for a call that Gemini did not make. */
const NO_SIGNATURE = "skip_thought_signature_validator";
const FINISH_REASONS = {
  length: "MAX_TOKENS",
  "content-filter": "SAFETY",
  error: "MALFORMED_FUNCTION_CALL",
  other: "OTHER",
};

const functionsOf = ({ tools = [] }) =>
  tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations);
const schemaOf = ({ parameters, parametersJsonSchema }) => parametersJsonSchema ?? parameters;
const having = (field, content) => (content?.parts ?? []).filter((part) => part[field]);

const rules = {
  // The report is of Vertex, which serves the same models.
  "schema-pattern": {
    source: github("langfuse/langfuse/issues/14770"),
    check: (body) =>
      functionsOf(body)
        .map(schemaOf)
        .flatMap(propertyEscapes)
        .map((pattern) => `Unsupported pattern in a function declaration: ${pattern}`),
  },
  "schema-keywords": {
    source: github("zed-industries/zed/issues/44875"),
    check: (body) =>
      functionsOf(body)
        .flatMap(({ parameters }) => subschemas(parameters))
        .flatMap((node) => ["additionalProperties", "const", "$schema"].filter((key) => key in node))
        .map(
          (key) =>
            `Invalid JSON payload received. Unknown name "${key}" at 'tools[0].function_declarations': Cannot find field.`,
        ),
  },
  "empty-message": {
    source: github("langchain-ai/langchain-google/issues/691"),
    *check({ contents }) {
      if (contents.length === 0) yield "* GenerateContentRequest.contents: contents is not specified";
      for (const [at, { parts }] of contents.entries()) {
        if (parts.length === 0) {
          yield `* GenerateContentRequest.contents[${at}].parts: contents.parts must not be empty.`;
        }
      }
    },
  },
  "call-order": {
    source: github("google-gemini/gemini-cli/issues/26486"),
    *check({ contents }) {
      for (const [at, content] of contents.entries()) {
        if (having("functionCall", content).length === 0 || (at > 0 && contents[at - 1].role !== "model")) {
          continue;
        }
        yield "Please ensure that function call turn comes immediately after a user turn or after a function response turn.";
      }
    },
  },
  "result-without-call": {
    source: github("langchain-ai/langchain/issues/27799"),
    *check({ contents }) {
      for (const [at, content] of contents.entries()) {
        if (
          having("functionResponse", content).length > 0 &&
          having("functionCall", contents[at - 1]).length === 0
        ) {
          yield "Please ensure that function response turn comes immediately after a function call turn.";
        }
      }
    },
  },
  "result-count": {
    source: github("microsoft/vscode/issues/299295"),
    *check({ contents }) {
      for (const [at, content] of contents.entries()) {
        if (having("functionCall", content).length === having("functionResponse", contents[at + 1]).length) {
          continue;
        }
        yield "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";
      }
    },
  },
  "signature-missing": {
    source: github("end-4/dots-hyprland/pull/3596"),
    *check({ contents }) {
      const turn = contents.findLastIndex(
        (content) => content.role === "user" && having("functionResponse", content).length === 0,
      );
      for (const content of contents.slice(turn + 1)) {
        const [first] = having("functionCall", content);
        if (first && !first.thoughtSignature) {
          yield "Function call is missing a thought_signature in functionCall parts.";
        }
      }
    },
  },
  signature: {
    source: github("heyhuynhgiabuu/proxypal/issues/119"),
    check: ({ contents }) =>
      contents
        .flatMap((content) => having("thoughtSignature", content))
        .filter(({ thoughtSignature }) => ![SIGNATURE, NO_SIGNATURE].includes(thoughtSignature))
        .map(() => "Corrupted thought signature."),
  },
  overflow: {
    source: OVERFLOW_SOURCE,
    *check(_, { inputTokens, contextWindow }) {
      if (inputTokens <= contextWindow) return;
      yield `The input token count (${inputTokens}) exceeds the maximum number of tokens allowed (${contextWindow}).`;
    },
  },
};

function partOf(part) {
  const { functionCall: call, functionResponse: result, thought, text } = part;
  if (call) return toolCall(call.id, call.name, call.args ?? {});
  if (!result) return thought ? { type: "reasoning", text } : textOrMedia(part);
  const { content } = result.response;
  return toolResult(result.id, typeof content === "string" ? content : JSON.stringify(result.response));
}

function read(body) {
  const { systemInstruction, contents, generationConfig } = body;
  return neutralCall(
    [
      ...(systemInstruction?.parts ?? []).map(({ text }) => ["system", text]),
      ...contents.map(({ role, parts }) => [role === "model" ? "assistant" : "user", parts.map(partOf)]),
    ],
    functionsOf(body).map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: schemaOf(tool),
    })),
    generationConfig?.responseJsonSchema ?? generationConfig?.responseSchema,
  );
}

/** Gemini 3 signs the first call of a reply, or the text of a reply that has none. */
function write({ text, reasoning, calls, finish, usage }) {
  const thought = reasoning ? [{ text: reasoning, thought: true }] : [];
  const said = text || calls.length === 0 ? [{ text }] : [];
  const called = calls.map((call) => ({
    functionCall: { name: call.name, args: JSON.parse(call.arguments) },
  }));
  (called[0] ?? said[0]).thoughtSignature = SIGNATURE;
  const content = { role: "model", parts: [...thought, ...said, ...called] };
  return {
    candidates: [{ index: 0, content, finishReason: FINISH_REASONS[finish] ?? "STOP" }],
    usageMetadata: {
      promptTokenCount: usage.inputTokens,
      candidatesTokenCount: usage.outputTokens,
      totalTokenCount: usage.inputTokens + usage.outputTokens,
    },
  };
}

function events({ candidates: [{ content, finishReason }], usageMetadata }) {
  const parts = content.parts.flatMap((part) =>
    part.text ? pieces(part.text).map((text) => ({ ...part, text })) : part,
  );
  return parts.map((part, at) => ({
    candidates: [
      {
        index: 0,
        content: { role: "model", parts: [part] },
        ...(at === parts.length - 1 && { finishReason }),
      },
    ],
    usageMetadata,
  }));
}

export const gemini = {
  path: /\/models\/[^/]+:(generateContent|streamGenerateContent)$/,
  rules,
  read,
  write,
  events,
  error: ({ status, message }) => ({
    error: { code: status, message, status: status >= 500 ? "INTERNAL" : "INVALID_ARGUMENT" },
  }),
  connect: (settings, modelId = "gemini-3-pro-preview") => createGoogleGenerativeAI(settings)(modelId),
};
