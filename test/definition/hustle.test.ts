import { createHash } from "node:crypto";
import { inspect } from "node:util";
import { DefinitionError, defineHustle, permissionAssessment, permissionReviewHustle } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { defineEvidenceTool } from "hustle-runtime/tools";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { node, projectRoot, tempFolder } from "../support/files.js";
import { echo, thread } from "../support/tools.js";

const limits = {
  maxRounds: 4,
  maxCalls: 12,
  maxCallsPerRound: 4,
  maxResultBytes: 1024,
  maxEvidenceBytes: 4096,
};
const evidence = { revision: "e1", tools: [echo], limits };
const valid = () => ({
  name: "permission.review",
  participation: "blocking",
  timeoutMs: 5000,
  limits: { inputBytes: 1024, outputBytes: 1024 },
  inference: "current-loop",
  systemPrompt: { text: "PROMPT-TEXT", revision: "p1" },
  policyRevision: "r1",
  outputSchema: permissionAssessment,
  evidence: { ...evidence, tools: [echo], limits: { ...limits } },
});
const descriptorWith = (change) => defineHustle({ ...valid(), ...change }).descriptor;
const toolOptions = {
  module: echo.module,
  name: "t",
  description: "A tool.",
  input: z.object({}),
  prepare: () => [],
  run: () => "",
};

function errorOf(define) {
  try {
    define();
  } catch (error) {
    expect(error).toBeInstanceOf(DefinitionError);
    expect(error.message).toContain(error.field);
    return error;
  }
  throw new Error("It was accepted");
}

describe("defineHustle", () => {
  test.each([
    ["name", { name: " " }, "not blank"],
    ["participation", { participation: "sometimes" }, '"blocking" or "background"'],
    ["timeoutMs", { timeoutMs: 0 }, "whole number from 1"],
    ["timeoutMs", { timeoutMs: 2 ** 31 }, "to 2147483647"],
    ["timeoutMs", { timeoutMs: undefined }, "whole number"],
    ["limits.inputBytes", { limits: { inputBytes: (16 << 20) + 1, outputBytes: 1 } }, "to 16777216"],
    ["limits.outputBytes", { limits: { inputBytes: 1, outputBytes: 1.5 } }, "whole number"],
    ["inference", { inference: "other-loop" }, '"current-loop"'],
    ["inference.model", { inference: { model: "openai/gpt-5", contextWindow: 1 } }, "name is not enough"],
    ["inference.contextWindow", { inference: { model: scriptedModel("") } }, "whole number"],
    ["systemPrompt.revision", { systemPrompt: { text: "x" } }, "string"],
    ["policyRevision", { policyRevision: "" }, "not blank"],
    ["retry", { retry: 3 }, '"once"'],
    ["timeout", { timeout: 5 }, "use one of: name, participation, timeoutMs"],
    ["limits.input", { limits: { input: 1, outputBytes: 1 } }, "inputBytes"],
    ["outputSchema", { outputSchema: { type: "object" } }, "zod"],
    ["outputSchema", { outputSchema: z.string() }, "z.object"],
    ["outputSchema", { outputSchema: z.object({ at: z.date() }) }, "JSON"],
    ["outputSchema", { outputSchema: undefined }, "required with evidence"],
    ["participation", { participation: "background" }, "with evidence"],
    ["evidence.revision", { evidence: { ...evidence, revision: undefined } }, "string"],
    ["evidence.tools", { evidence: { ...evidence, tools: [] } }, "1 to 64"],
    ["evidence.tools", { evidence: { ...evidence, tools: Array(65).fill(echo) } }, "1 to 64"],
    ["evidence.tools", { evidence: { ...evidence, tools: [echo, echo] } }, '"echo" twice'],
    ["evidence.tools.0", { evidence: { ...evidence, tools: [toolOptions] } }, "defineEvidenceTool"],
    [
      "evidence.limits.maxRounds",
      { evidence: { ...evidence, limits: { ...limits, maxRounds: 4097 } } },
      "to 4096",
    ],
    ...Object.keys(limits).map((name) => [
      `evidence.limits.${name}`,
      { evidence: { ...evidence, limits: { ...limits, [name]: 0 } } },
      "from 1",
    ]),
  ])("names %s and the fix (%#)", (field, change, fix) => {
    expect(errorOf(() => descriptorWith(change))).toMatchObject({
      field,
      message: expect.stringContaining(fix),
    });
  });

  test("copies its options and freezes the result", () => {
    const options = valid();
    const hustle = defineHustle(options);
    options.limits.inputBytes = 1;
    options.evidence.limits.maxCalls = 1;
    options.evidence.tools.push(thread);
    expect(hustle.descriptor).toEqual(descriptorWith({}));
    for (const part of [
      hustle,
      hustle.descriptor,
      hustle.descriptor.limits,
      hustle.descriptor.evidence.limits,
    ]) {
      expect(Object.isFrozen(part)).toBe(true);
    }
    expect(Object.isFrozen(options.limits)).toBe(false);
  });

  test("shows digests, but no prompt and no client", () => {
    const model = { ...scriptedModel(""), apiKey: "SECRET-KEY" };
    const hustle = defineHustle({ ...valid(), inference: { model, contextWindow: 1000 } });
    expect(hustle.descriptor.promptDigest).toBe(createHash("sha256").update("PROMPT-TEXT").digest("hex"));
    expect(hustle.descriptor.inference).toEqual({ provider: "scripted", modelId: "scripted" });
    expect(inspect(hustle, { depth: null, showHidden: true })).not.toMatch(/PROMPT-TEXT|SECRET-KEY/);
  });

  test("digests tool definitions and tool names apart", () => {
    const digests = (tool) =>
      descriptorWith({ evidence: { ...evidence, tools: [defineEvidenceTool({ ...toolOptions, ...tool })] } })
        .evidence;
    expect(digests({ description: "Other." }).toolNamesDigest).toBe(digests({}).toolNamesDigest);
    expect(digests({ description: "Other." }).toolDefinitionsDigest).not.toBe(
      digests({}).toolDefinitionsDigest,
    );
    expect(digests({ name: "other" }).toolNamesDigest).not.toBe(digests({}).toolNamesDigest);
    const extended = permissionAssessment.extend({ note: z.string() });
    expect(descriptorWith({ outputSchema: extended }).schemaDigest).not.toBe(descriptorWith({}).schemaDigest);
  });

  test("a ready definition takes overrides in part, and checks them", () => {
    const { descriptor } = permissionReviewHustle({
      limits: { inputBytes: 99 },
      evidence: { limits: { maxRounds: 2 } },
    });
    expect(descriptor).toMatchObject({
      retry: "once",
      limits: { inputBytes: 99, outputBytes: 65536 },
      evidence: { limits: { maxRounds: 2, maxCalls: 24 } },
    });
    expect(permissionReviewHustle({ evidence: false }).descriptor.evidence).toBeUndefined();
    expect(errorOf(() => permissionReviewHustle({ timeout: 1 })).field).toBe("timeout");
  });
});

describe("defineEvidenceTool", () => {
  test.each([
    ["module", { module: "./tools.js" }],
    ["name", { name: "has space" }],
    ["name", { name: "answer" }],
    ["description", { description: "" }],
    ["input", { input: z.array(z.string()) }],
    ["prepare", { prepare: undefined }],
    ["execute", { execute() {} }],
  ])("names a bad %s", (field, change) => {
    expect(errorOf(() => defineEvidenceTool({ ...toolOptions, ...change })).field).toBe(field);
  });

  test("refuses a tool in the entry script, which each worker would run again", async () => {
    const folder = tempFolder({
      "app.mjs": `
        import { defineEvidenceTool } from "${projectRoot}dist/tools.js";
        import { z } from "${projectRoot}node_modules/zod/index.js";
        defineEvidenceTool({ module: import.meta.url, name: "t", description: "d", input: z.object({}), prepare: () => [], run: () => "" });`,
    });
    expect((await node(["app.mjs"], { cwd: folder })).stderr).toMatch(
      /DefinitionError: module: "t" is defined in the entry script/,
    );
  });
});
