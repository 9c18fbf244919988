/** `hustle-runtime/langchain` */
export { fromLangChain } from "./chat-model.js";
export { hustleMiddleware, type MiddlewareOptions } from "./middleware.js";
