import { z } from "zod";
import * as is from "../../definition/options.js";
import type { Model } from "../../inference/model.js";
import { statusOf } from "../../inference/provider-errors.js";
import { requireClient, vendorModel, type Endpoint } from "../vendor-model.js";
import { chatApi } from "./chat.js";
import { responsesApi } from "./responses.js";

export interface OpenAIClient {
  readonly baseURL?: string;
  readonly chat: { readonly completions: Endpoint };
  readonly responses?: Endpoint;
}

const modelOptions = is.options({
  api: z.enum(["chat", "responses"], 'must be "chat" or "responses"').optional(),
});
const OPENAI_HOST = /^https:\/\/([\w-]+\.)?api\.openai\.com\//;
const AZURE_HOST = /^https:\/\/[\w.-]+\.azure\.com\//;
const OPENAI_MODEL = /^(ft:)?(gpt-\d|o\d|chatgpt-)/;

/**
 * An `openai` client as a model for a rig. By default it uses Responses at OpenAI, where some models have nothing
 * else, and Chat Completions elsewhere, unless the server turns out not to have that.
 */
export function fromOpenAI(
  client: OpenAIClient,
  modelId: string,
  options: { api?: "chat" | "responses" } = {},
): Model {
  const { api } = is.parseOptions(modelOptions, options);
  requireClient(api === "responses" ? client?.responses : client?.chat?.completions, "new OpenAI()", modelId);
  const address = `${client.baseURL}/`;
  const isOpenAI = OPENAI_HOST.test(address) || AZURE_HOST.test(address) || OPENAI_MODEL.test(modelId);
  const chat = vendorModel(modelId, chatApi(client.chat?.completions, isOpenAI));
  if (api === "chat" || !client.responses) return chat;
  const responses = vendorModel(modelId, responsesApi(client.responses, modelId));
  if (api === "responses" || OPENAI_HOST.test(address)) return responses;

  return withFallback(chat, responses);
}

type VendorModel = ReturnType<typeof vendorModel>;

/** Uses `chat` until the server answers 404 to it and `responses` works. */
function withFallback(chat: VendorModel, responses: VendorModel): Model {
  let model = chat;
  const either = (method: "doGenerate" | "doStream") => async (request: never) => {
    const tried = model;
    try {
      return await tried[method](request);
    } catch (error) {
      if (tried === responses || statusOf(error) !== 404) throw error;
      const result = await responses[method](request);
      model = responses;
      return result;
    }
  };
  return { ...chat, doGenerate: either("doGenerate"), doStream: either("doStream") };
}
