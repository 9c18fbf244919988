/** `hustle-runtime/langchain` */
import core from "@langchain/core/package.json" with { type: "json" };
import langchain from "langchain/package.json" with { type: "json" };
import { requirePeer } from "../peer-version.js";

export { fromLangChain } from "./chat-model.js";
export { hustleMiddleware, type MiddlewareOptions, type RigMiddlewareOptions } from "./middleware.js";
export { recallTool } from "./recall-tool.js";

requirePeer(langchain, "1.6.0");
requirePeer(core, "1.5.0");
