/** The request that the agent's model answered last. Its provider has it cached, so sending it again costs little. */
import type { Conversation } from "../../conversation/conversation.js";
import type { Entry } from "../../conversation/history.js";
import { quoted } from "../../conversation/summary-message.js";
import type { CallSettings, Model } from "../../inference/model.js";
import type { Usage } from "../../inference/usage.js";
import { outputText } from "../../transcript/flatten.js";
import { isText, partsOf, type Message, type Part } from "../../transcript/message.js";

/** The shortest life that providers give a cached prefix. */
const WARM_MS = 300_000;
/** No text counts less than this share of our estimate. */
const LEAST_SHARE = 0.55;

export interface RepeatOptions extends CallSettings {
  readonly signal: AbortSignal | undefined;
}

/** What an adapter offers, and only for a request from which no tool can run. */
export interface Repeatable {
  /** Absent if the host answers for its being the loop's model. */
  readonly model?: Model;
  /** The messages as they went out, after all that the host did to the view. */
  messages(): readonly Message[];
  /** Sends it again with `added` at its end. Resolves to what `doGenerate` would. */
  repeat(added: readonly Message[], options: RepeatOptions): PromiseLike<unknown>;
}

export interface AgentRequest extends Repeatable {
  /** How many messages and rewinds the loop had. */
  readonly length: number;
  readonly rewinds: number;
  readonly sentAt: number;
  /** Our estimate of its view, and the provider's counts. */
  readonly estimated: number;
  readonly usage: Usage | undefined;
  /** An earlier count did not grow with the view, as when a server drops what it cannot hold. */
  readonly mayBeCut?: boolean;
}

/** `request`, with what the one before it shows about the server. */
export function following(earlier: AgentRequest | undefined, request: AgentRequest): AgentRequest {
  if (!earlier || request.estimated < earlier.estimated) return request;
  const hasGrown = hasGrownBy(earlier, request.estimated - earlier.estimated, request.usage);
  return { ...request, mayBeCut: earlier.mayBeCut === true || !hasGrown };
}

/** Whether `usage` counts `request` and `estimated` tokens more. Without counts there is nothing to doubt. */
export function hasGrownBy(request: AgentRequest, estimated: number, usage: Usage | undefined): boolean {
  const before = request.usage?.inputTokens;
  const after = usage?.inputTokens;
  if (!before || !after) return true;
  return before >= request.estimated * LEAST_SHARE && after - before >= estimated * LEAST_SHARE;
}

export function isWarm({ sentAt }: AgentRequest): boolean {
  const age = Date.now() - sentAt;
  return age >= 0 && age < WARM_MS;
}

/** Whether the request shows the summary so far and all of `entries` as they are now, and nothing that was rewound. */
export function shows(request: AgentRequest, conversation: Conversation, entries: readonly Entry[]): boolean {
  if (!conversation.admits({ cut: request.length, rewinds: request.rewinds })) return false;
  const sent = new Set(request.messages().flatMap(contentOf));
  const summary = conversation.summary && quoted(conversation.compaction!);
  if (summary && ![...sent].some((text) => text.includes(summary))) return false;
  return entries.flatMap((entry) => contentOf(conversation.shown(entry))).every((text) => sent.has(text));
}

function contentOf(message: Message | undefined): string[] {
  return message && message.role !== "system" ? partsOf(message).flatMap(textsOf).filter(Boolean) : [];
}

/** Media are left out, since they change their form on the way to a provider. */
function textsOf(part: Part): string[] {
  if (isText(part)) return [part.text];
  if (part.type === "tool-call") return [part.toolCallId];
  if (part.type !== "tool-result") return [];
  const { output } = part;
  return output.type === "content"
    ? output.value.filter(isText).map(({ text }) => text)
    : [outputText(output)];
}
