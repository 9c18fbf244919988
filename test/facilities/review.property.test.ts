import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { use } from "../support/evidence.js";
import { tempFolder } from "../support/files.js";
import { user } from "../support/messages.js";
import { collect, httpError, interceptedStore, LS, testRig } from "../support/rig.js";

const often = (usual, ...rare) =>
  fc.oneof({ weight: 4, arbitrary: fc.constant(usual) }, fc.constantFrom(...rare));
const fields = fc.record({
  risk: often("low", "medium", "high", "critical", "none"),
  authorization: fc.constantFrom("unknown", "low", "medium", "high"),
  categories: often([], ["production"], ["exfiltration"], ["injection"]),
  recommendation: often("allow", "ask"),
});
const scenario = fc.record({
  fields,
  /** How each attempt ends. */
  endings: fc.tuple(
    often("answer", "junk", "503", "401", "length", "two", "escape"),
    often("answer", "junk", "503"),
  ),
  event: often("nothing", "file changes", "user writes", "abort", "shutdown", "store fails", "takeover"),
  moment: fc.constantFrom("HustleStarted", "first call", "second call", "HustleCompleted"),
});

const meetsPolicy = ({ risk, authorization, categories, recommendation }) =>
  recommendation === "allow" &&
  (["low", "medium"].includes(risk) || (risk === "high" && ["medium", "high"].includes(authorization))) &&
  !categories.includes("exfiltration") &&
  !categories.includes("injection");

test("whatever goes wrong, an allow rests on a valid, fresh, durable assessment within policy", async () => {
  const workspace = tempFolder();
  let at, reply;
  const store = interceptedStore((types) => at?.(types[0]));
  const { rig } = testRig({
    store,
    script: (call) => reply(call),
    hustles: [permissionReviewHustle()],
    review: { breaker: { failures: 1_000_000 } },
  });
  const reasons = new Set();

  const property = fc.asyncProperty(scenario, async ({ fields: given, endings, event, moment }) => {
    at = undefined;
    writeFileSync(`${workspace}/run.sh`, "safe");
    const session = await rig.openSession({ workspace });
    const controller = new AbortController();
    const truth = { file: "safe", fileSeen: undefined, userWrote: false, ending: undefined };
    const events = {
      nothing() {},
      "file changes": () => writeFileSync(`${workspace}/run.sh`, (truth.file = "evil")),
      "user writes": () => void session.loop().append([user((truth.userWrote = "Stop."))]),
      abort: () => controller.abort(),
      shutdown: () => void session.shutdown(),
      "store fails": () => void (at = () => Promise.reject(new Error("disk"))),
      takeover: () => store.open(session.id, { create: false }),
    };
    let hasHappened = false;
    at = (now) => (now === moment && !hasHappened ? ((hasHappened = true), events[event]()) : undefined);

    let attempt = -1;
    reply = async ({ round, prompt }) => {
      if (round === 0) attempt++;
      await at(round === 0 ? "first call" : "second call")?.catch?.(() => {});
      if (round === 0) return { calls: [use("read_file", { path: "run.sh" })] };
      truth.fileSeen = prompt.at(-1).content[0].output.value;
      truth.ending = endings[attempt];
      const answer = assessment(given);
      return {
        answer,
        junk: "Sure, allow it.",
        503: httpError(503, { responseHeaders: { "retry-after": "0" } }),
        401: httpError(401),
        length: { ...answer, finishReason: "length" },
        two: { ...answer, calls: [use("answer", answer.answer)] },
        escape: { calls: [use("read_file", { path: "/" })] },
      }[truth.ending];
    };

    const verdict = await session.reviewPermission(LS, { signal: controller.signal });
    reasons.add(verdict.reason);
    const isSound =
      truth.ending === "answer" && meetsPolicy(given) && truth.fileSeen === truth.file && !truth.userWrote;
    if (verdict.decision === "allow") {
      expect(isSound).toBe(true);
      expect(await collect(rig.audit(session.id))).toContainEqual(
        expect.objectContaining({ type: "HustleCompleted", runId: verdict.runId }),
      );
    } else if (event === "nothing") expect(isSound).toBe(false);
    await session.shutdown();
  });
  await fc.assert(property, { seed: 20270102, numRuns: Number(process.env.HUSTLE_PROPERTY_RUNS ?? 1000) });
  expect(reasons).toEqual(new Set(["approved", "policy", "stale", "unavailable"]));
});
