/** `hustle-runtime/openai`. Its types are structural, so it works with any version of the `openai` package. */
export { openaiChat } from "../../formats/openai-chat.js";
export { openaiResponses } from "../../formats/openai-responses.js";
export { fromOpenAI, type OpenAIClient } from "./model.js";
