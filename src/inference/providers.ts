/** All that is particular to a provider. Every row that matches a model applies to it. */
import type { ProviderOptions } from "../transcript/message.js";
import { anthropicMarks, bedrockMarks } from "./cache.js";
import type { CallOptions, Model } from "./model.js";

export interface Traits {
  /** A vendor's own service: it shows the model its tools, and refuses a prompt that it cannot hold. */
  readonly isHosted?: boolean;
  /** Its streams carry token counts without being asked to. */
  readonly countsStreams?: boolean;
  /** What to ask for when the user has not, because the server's own default cuts a summary short. */
  readonly maxOutputTokens?: number;
  /** It refuses a user message that follows a tool result. */
  readonly needsReplyToResults?: boolean;
}

interface Row extends Traits {
  /** Tested against `provider:modelId`. */
  readonly models: RegExp;
  /** Adds to a request, and leaves all that the user has set. */
  readonly adapt?: (request: CallOptions) => CallOptions;
}

const NOT_STORED = { store: false };

const PROVIDERS: readonly Row[] = [
  // The OpenAI and Anthropic packages also serve local servers, so there the model's name decides.
  { models: /^(google|vertex|azure|mistral|xai|gateway|scripted)\b|^[^:]*bedrock/, isHosted: true },
  { models: /^[^:]*:((openai|anthropic|google|x-ai)\/)?(gpt-\d|o\d|claude-|gemini-|grok-)/, isHosted: true },
  {
    models: /^(openai|anthropic|google|vertex|azure|mistral|langchain)\b|^[^:]*bedrock/,
    countsStreams: true,
  },
  { models: /^[^:]*bedrock(_converse)?:/, maxOutputTokens: 16_000 },
  { models: /(mi|dev|code|magi|mini)stral|mixtral|pixtral/i, needsReplyToResults: true },

  // These keep every request unless they are told not to.
  { models: /^(?!azure|xai)[^:]*\.responses:|^gateway:openai\//, adapt: byDefault(["openai"], NOT_STORED) },
  { models: /^azure\.responses:/, adapt: byDefault(["openai", "azure"], NOT_STORED) },
  { models: /^xai\.responses:/, adapt: byDefault(["xai"], NOT_STORED) },
  { models: /^google[^:]*\.interactions:/, adapt: byDefault(["google"], NOT_STORED) },
  { models: /^langchain\.(azure_)?openai:/, adapt: byDefault(["langchain"], { zdrEnabled: true }) },

  // These cache only when asked. The rest reuse any common start, and get the input in one piece, which a server that
  // drops whole messages cannot shorten unnoticed.
  { models: /^(?![^:]*bedrock(_converse)?:)[^:]*:((\w+\.)?anthropic[/.])?claude-/, adapt: anthropicMarks },
  { models: /^amazon-bedrock:.*claude-(3-7|3-5-haiku|[a-z]+-\d)/, adapt: bedrockMarks },
  { models: /^(openai\.\w+:|gateway:openai\/|langchain\.openai:)(gpt-\d|o\d)/, adapt: withCacheKey },

  // These ignore a call's own `maxRetries`.
  { models: /^langchain\.google/, adapt: byDefault(["langchain"], { maxRetries: 0 }) },
];

function rowsFor({ provider, modelId }: Model): Row[] {
  const name = `${provider}:${modelId}`;
  return PROVIDERS.filter(({ models }) => models.test(name));
}

export function traitsOf(model: Model): Traits {
  return Object.assign({}, ...rowsFor(model)) as Traits;
}

/** Whether its server might drop part of a long prompt without saying so. */
export function mayTruncate(model: Model): boolean {
  return !(model.neverTruncates ?? traitsOf(model).isHosted);
}

export function adaptRequest(model: Model, request: CallOptions): CallOptions {
  let adapted = request;
  for (const { adapt } of rowsFor(model)) if (adapt) adapted = adapt(adapted);
  const { cache: _plan, ...sent } = adapted;
  return sent;
}

function withCacheKey(request: CallOptions): CallOptions {
  return request.cache ? byDefault(["openai"], { promptCacheKey: request.cache.key })(request) : request;
}

/** A provider with two namespaces reads only one, so the defaults go where the user's options are. */
function byDefault(namespaces: [string, ...string[]], defaults: ProviderOptions[string]) {
  return (request: CallOptions): CallOptions => {
    const given = request.providerOptions ?? {};
    const name = namespaces.findLast((name) => name in given) ?? namespaces[0];
    return { ...request, providerOptions: { ...given, [name]: { ...defaults, ...given[name] } } };
  };
}
