import { createHarness } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { describe, expect, test } from "vitest";
import { user } from "../support/messages.js";
import { MAKE, setUp, VENDORS } from "./support.js";

describe.each(VENDORS)("$name", (vendor) => {
  async function afterCall(options) {
    const { session, harness, create, loop } = await setUp(vendor, options);
    const reply = await harness.send([user("Look around. Never push.")], create);
    const [toolCallId] = vendor.added(reply).flatMap(vendor.calls);
    const another = () => createHarness(session, { format: vendor.format }).send([user("Push it.")], create);
    return { harness, loop, action: { ...MAKE, toolCallId }, another };
  }

  test("a subagent on its parent's loop is refused, though the tool that starts it was not reviewed", async () => {
    const { loop, another } = await afterCall();
    await expect(another()).rejects.toThrow("spawnLoop");
    expect(JSON.stringify(loop.messages)).not.toContain("Push it.");
  });

  test("a new chat is taken once the loop is cleared, or if there is no reviewer to mislead", async () => {
    const { loop, another } = await afterCall();
    await loop.sync([]);
    await expect(another()).resolves.toBeDefined();
    await expect((await afterCall({ hustles: [] })).another()).resolves.toBeDefined();
  });

  test("a request that comes while a person is being asked is no subagent", async () => {
    const { harness, loop, action, another } = await afterCall({ script: assessment({ risk: "critical" }) });
    expect(await harness.review(action)).toMatchObject({ decision: "ask" });
    await another();
    expect(JSON.stringify(loop.messages)).toContain("Push it.");
  });
});
