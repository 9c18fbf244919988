/** The reviewer's input. It is JSON, so that nothing in it can pose as a part of the prompt. */
import type { HustleSpec } from "../../definition/hustle.js";
import type { Conversation } from "../../journal/conversation.js";
import { partsOf, type ToolCallPart } from "../../transcript/message.js";
import { clipMiddle } from "../../transcript/text.js";
import { estimateText } from "../../transcript/tokens.js";
import { firstAndNewest } from "../../transcript/user-words.js";
import { windowOf, type FacilityLoop } from "../facility.js";
import type { Action } from "./assessment.js";

/** The rest of the window is for the prompt, the evidence and the answer. */
const WINDOW_SHARE = 0.6;
/** The tools' declarations and the model's replies. */
const OVERHEAD_TOKENS = 2500;
const BYTES_PER_TOKEN = 2.5;
const MIN_EVIDENCE_BYTES = 4096;
const RECENT_CALLS = 8;
const RECENT_MESSAGES = 64;
const RECENT_INPUT_LENGTH = 400;

export interface Brief {
  readonly text: string;
  readonly hasAllUserText: boolean;
  /** How much evidence fits the window beside it. */
  readonly evidenceBytes: number;
}

/** Nothing, if the action does not fit whole. */
export function brief(
  spec: HustleSpec,
  loop: FacilityLoop,
  workspace: string | undefined,
  action: Action,
): Brief | undefined {
  const { userWords, hiddenWords } = loop.root.conversation;
  const actionJson = JSON.stringify({ toolName: action.toolName, input: action.input });
  const omitted = (said: string[]) => userWords.length + hiddenWords.length - said.length;
  const render = (said: string[], refused: string[], calls: string[]) =>
    `{"userMessages":[${said.join()}],"userMessagesOmitted":${omitted(said)},` +
    `"refusedToolCalls":[${refused.join()}],"untrustedRecentToolCalls":[${calls.join()}],` +
    `"workspace":${JSON.stringify(workspace ?? null)},"action":${actionJson}}`;

  const window = windowOf(spec, loop);
  let bytes = spec.limits.inputBytes;
  let tokens = window * WINDOW_SHARE;
  const reserve = (json: string) => {
    const [size, cost] = [Buffer.byteLength(json) + 1, estimateText(json)];
    if (size > bytes || cost > tokens) return false;
    bytes -= size;
    tokens -= cost;
    return true;
  };
  if (!reserve(render([], [], []))) return undefined;

  // A message is shown whole or not at all: half of one could read as a permission that the rest withdraws.
  const said = firstAndNewest(userWords, userWords.length, (words) => {
    const text = words.text.length < bytes ? JSON.stringify(words.text) : undefined;
    return text && reserve(text) ? { ...words, text } : undefined;
  }).map(({ text }) => text);
  const refused = refusedCalls(loop).filter(reserve).reverse();
  const calls = recentCalls(loop.conversation, action).filter(reserve).reverse();
  const spareTokens =
    window * (1 - WINDOW_SHARE) + tokens - estimateText(spec.systemPrompt.text) - OVERHEAD_TOKENS;
  return {
    text: render(said, refused, calls),
    hasAllUserText: omitted(said) === 0,
    evidenceBytes: Math.max(MIN_EVIDENCE_BYTES, Math.floor(spareTokens * BYTES_PER_TOKEN)),
  };
}

/** Newest first, each as JSON. A subagent must not get what its root was refused. */
function refusedCalls(loop: FacilityLoop): string[] {
  return [...new Set([loop, loop.root])]
    .flatMap(({ conversation }) => conversation.refusals.slice(-RECENT_CALLS).reverse())
    .map(({ call, reason }) => JSON.stringify({ ...inBrief(call), reason: clipped(reason) }));
}

/** Newest first, each as JSON. */
function recentCalls({ messages }: Conversation, action: Action): string[] {
  return messages
    .slice(-RECENT_MESSAGES)
    .flatMap((message) => (message.role === "assistant" ? partsOf(message) : []))
    .filter((part) => part.type === "tool-call")
    .filter((call, at, all) => at < all.length - 1 || call.toolCallId !== action.toolCallId)
    .slice(-RECENT_CALLS)
    .reverse()
    .map((call) => JSON.stringify(inBrief(call)));
}

function inBrief({ toolName, input }: ToolCallPart) {
  return { toolName, input: clipped(input) };
}

function clipped(data: unknown = null): unknown {
  const json = JSON.stringify(data);
  return json.length > RECENT_INPUT_LENGTH ? clipMiddle(json, RECENT_INPUT_LENGTH) : data;
}
