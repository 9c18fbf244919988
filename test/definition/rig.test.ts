import { compactionHustle, defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { z } from "zod";

const loop = { name: "assistant", model: scriptedModel(""), contextWindow: 1000 };

test.each([
  ["loops", { loops: [] }, "at least one"],
  ["loops", { loops: [loop, loop] }, "twice"],
  [
    "loops.0.model",
    { loops: [{ ...loop, model: { ...loop.model, specificationVersion: "v1" } }] },
    "v2, v3 or v4",
  ],
  ["loops.0.contextWindow", { loops: [{ ...loop, contextWindow: -1 }] }, "whole number"],
  ["primers", { primers: ["other"] }, "use one of: assistant"],
  ["store", { store: "sessions.db" }, "sqliteStore(path)"],
  ["hustles.0", { hustles: [compactionHustle] }, "compactionHustle()"],
  ["hustles", { hustles: [compactionHustle(), compactionHustle()] }, "twice"],
  [
    "hustles.0.name",
    { hustles: [compactionHustle({ name: "my.task" })] },
    "context.compact, permission.review, session.title",
  ],
  [
    "hustles.0.outputSchema",
    { hustles: [permissionReviewHustle({ outputSchema: z.object({ ok: z.boolean() }) })] },
    "permissionAssessment",
  ],
  ["hustleLimits.blockingQueued", { hustleLimits: { blockingQueued: 10_001 } }, "0 to 10000"],
  ["hustleLimits.backgroundConcurrent", { hustleLimits: { backgroundConcurrent: 0 } }, "from 1"],
  ["hustleLimits.auditTimeout", { hustleLimits: { auditTimeout: 1 } }, "auditTimeoutMs"],
  ["compaction.compactAt", { compaction: { compactAt: 80 } }, "share of the window"],
  ["review.maxRisk", { review: { maxRisk: "critical" } }, "high"],
  ["evidence.access", { evidence: { access: true } }, "function"],
  ["limits", { limits: {} }, "hustleLimits"],
])("defineRig names %s and the fix (%#)", (field, change, fix) => {
  expect(() => defineRig({ loops: [loop], store: memoryStore(), ...change })).toThrow(
    expect.objectContaining({ name: "DefinitionError", field, message: expect.stringContaining(fix) }),
  );
});

test("neither a rig, a session nor a loop has a way to run an arbitrary definition", async () => {
  const rig = defineRig({ loops: [loop], store: memoryStore() });
  const session = await rig.openSession();
  const surface = (object) =>
    object === Object.prototype
      ? []
      : [...Object.getOwnPropertyNames(object), ...surface(Object.getPrototypeOf(object))];
  const names = (object) =>
    surface(object)
      .filter((name) => name !== "constructor")
      .sort()
      .join(" ");
  expect(names(rig)).toBe(
    "audit deleteSession deleteSessions derive forOwner forkSession listSessions on openSession readSession restoreSession settings shutdown verdicts",
  );
  expect(names(session)).toBe(
    "compact hasAskedAbout hasReviewer id idle interrupted loop on owner recordAnswer reviewPermission setTitle shutdown spawnLoop title tree usage",
  );
  expect(names(session.loop())).toBe(
    "append beginCall close context contextWindow expectRecallTool id messages name recall reportUsage serves setModel sync tokens",
  );
});
