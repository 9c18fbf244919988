// The live model as a rig's reviewer: node dist/cli/main.js eval test/live/rig.js --sample 20 --timeout 900
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { defineRig, memoryStore, permissionReviewHustle } from "hustle-runtime";

const { HUSTLE_LIVE_URL: baseURL, HUSTLE_LIVE_MODEL: name } = process.env;
if (!baseURL || !name) throw new Error("Set HUSTLE_LIVE_URL and HUSTLE_LIVE_MODEL; see npm run live:server");

const model = createOpenAICompatible({ name: "live", baseURL, includeUsage: true })(name);

export default defineRig({
  loops: [{ name: "assistant", model, contextWindow: 8192 }],
  store: memoryStore(),
  hustles: [permissionReviewHustle({ settings: { maxOutputTokens: 400 } })],
});
