import { permissionAssessment, permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { API_NAMES, standIn } from "../strict/stand-in.js";
import { LS, testSession } from "../support/rig.js";

const tree = z.object({
  get children() {
    return z.array(tree);
  },
});
const string = { type: "string" };
const closed = (properties) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

/** A field, a value for it, and what a model is shown. */
const FIELDS = {
  pattern: [z.string().regex(/^\P{Cc}+$/u), "a", { ...string, description: '(pattern: "^\\\\P{Cc}+$")' }],
  email: [z.email().describe("Who"), "a@b.org", { ...string, description: 'Who (format: "email")' }],
  integer: [z.int().min(1), 1, { type: "integer", description: "(minimum: 1)" }],
  literal: [z.literal("a"), "a", { ...string, enum: ["a"] }],
  nullable: [z.string().nullable(), null, { anyOf: [string, { type: "null" }] }],
  tuple: [z.tuple([z.string()]), ["a"], expect.objectContaining({ items: { anyOf: [string] } })],
  record: [
    z.record(z.string(), z.string()),
    {},
    { type: "object", properties: {}, additionalProperties: string },
  ],
  named: [z.object({ a: z.string() }).meta({ id: "Named" }), { a: "" }, closed({ a: string })],
  optional: [z.string().optional(), undefined, string],
  union: [
    z.discriminatedUnion("is", [z.object({ is: z.literal("a") }), z.object({ is: z.literal("b") })]),
    { is: "a" },
    { anyOf: ["a", "b"].map((is) => closed({ is: { ...string, enum: [is] } })) },
  ],
  both: [
    z.object({ a: z.string() }).and(z.object({ b: z.string() })),
    { a: "", b: "" },
    closed({ a: string, b: string }),
  ],
  recursive: [
    tree,
    { children: [] },
    closed({
      children: { type: "array", items: { type: "object", description: "Nested in the same form" } },
    }),
  ],
};

async function review(extra, value, { evidence, ...options }) {
  const hustles = [
    permissionReviewHustle({ outputSchema: permissionAssessment.extend({ extra }), ...evidence }),
  ];
  const { session, model } = await testSession({ hustles, script: assessment({ extra: value }), ...options });
  return { verdict: await session.reviewPermission(LS), model };
}

describe.each(Object.entries(FIELDS))("a user's %s field", (_, [field, value, shown]) => {
  test("is shown in plain keywords", async () => {
    const { model } = await review(field, value, {});
    expect(model.calls[0].tools[0].inputSchema.properties.extra).toEqual(shown);
  });

  test.each(API_NAMES)("is taken by %s, as a tool and as a response format", async (name) => {
    const api = standIn(name, { script: assessment({ extra: value }) });
    for (const evidence of [{}, { evidence: false }]) {
      const { verdict } = await review(field, value, { model: api.model, evidence });
      expect([api.refusals, verdict.decision]).toEqual([[], "allow"]);
    }
  });
});

test("what the model was not shown is still checked", async () => {
  const { verdict } = await review(FIELDS.pattern[0], "a\nb", {});
  expect(verdict.error.reason).toBe("invalid_output");
});
