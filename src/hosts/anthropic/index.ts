/** `hustle-runtime/anthropic`. Its types are structural, so it works with any version of `@anthropic-ai/sdk`. */
export { anthropicMessages } from "../../formats/anthropic-messages.js";
export { fromAnthropic, type AnthropicClient } from "./model.js";
