/** `hustle-runtime/ai-sdk`. A name that an older `ai` lacks would fail the import before its version is checked. */
import ai from "ai/package.json" with { type: "json" };
import { requirePeer } from "../peer-version.js";

export { hustleHooks, type HookOptions, type HustleHooks } from "./hooks.js";
export { overflowMiddleware } from "./middleware.js";
export { recallTool } from "./recall-tool.js";

requirePeer(ai, "7.0.82");
