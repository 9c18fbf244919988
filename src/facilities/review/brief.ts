/** The reviewer's input. It is JSON, so that nothing in it can pose as a part of the prompt. */
import { firstAndNewest } from "../../conversation/authority.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { HustleSpec } from "../../definition/hustle.js";
import { partsOf } from "../../transcript/message.js";
import { clipData, clipMiddle } from "../../transcript/text.js";
import { estimateText } from "../../transcript/tokens.js";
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
const ATTACHMENT_LENGTH = 4000;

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
  rules: string | undefined,
): Brief | undefined {
  const { words, outOfSight, unreadable, attachments } = loop.root.conversation.authority;
  const actionJson = JSON.stringify({ toolName: action.toolName, input: action.input });
  const omitted = (shown: number) => words.length + outOfSight.length + unreadable - shown;
  const optional = (name: string, items: string[]) =>
    items.length > 0 ? `"${name}":[${items.join()}],` : "";
  const render = (said: string[], former: string[], refused: string[], files: string[], calls: string[]) =>
    `{${rules ? `"operatorRules":${JSON.stringify(rules)},` : ""}"userMessages":[${said.join()}],${optional("restrictingUserMessages", former)}` +
    `"userMessagesOmitted":${omitted(said.length + former.length)},"refusedToolCalls":[${refused.join()}],` +
    `${optional("untrustedAttachments", files)}"untrustedRecentToolCalls":[${calls.join()}],` +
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
  if (!reserve(render([], [""], [], [""], []))) return undefined;

  // A message is shown whole or not at all: half of one could read as a permission that the rest withdraws.
  const fitting = (texts: string[]) =>
    firstAndNewest(texts, (text) => {
      const json = text.length < bytes ? JSON.stringify(text) : undefined;
      return json && reserve(json) ? json : undefined;
    });
  const said = fitting(words.map(({ text }) => text));
  const former = fitting(outOfSight);
  const refused = refusedCalls(loop).filter(reserve).reverse();
  const files = fitting(attachments.slice(-RECENT_CALLS).map((text) => clipMiddle(text, ATTACHMENT_LENGTH)));
  const calls = recentCalls(loop.conversation, action).filter(reserve).reverse();
  const spareTokens =
    window * (1 - WINDOW_SHARE) + tokens - estimateText(spec.systemPrompt.text) - OVERHEAD_TOKENS;
  return {
    text: render(said, former, refused, files, calls),
    hasAllUserText: omitted(said.length + former.length) === 0,
    evidenceBytes: Math.max(MIN_EVIDENCE_BYTES, Math.floor(spareTokens * BYTES_PER_TOKEN)),
  };
}

/** Newest first, each as JSON. */
function refusedCalls({ root }: FacilityLoop): string[] {
  return root.conversation.consent.answers
    .filter(({ approved }) => !approved)
    .slice(-RECENT_CALLS)
    .reverse()
    .map(({ toolName, input, reason = null }) => JSON.stringify({ toolName, input, reason }));
}

/** Newest first, each as JSON. */
function recentCalls({ recent }: Conversation, action: Action): string[] {
  return recent
    .slice(-RECENT_MESSAGES)
    .flatMap(({ message }) => (message.role === "assistant" ? partsOf(message) : []))
    .filter((part) => part.type === "tool-call")
    .filter((call, at, all) => at < all.length - 1 || call.toolCallId !== action.toolCallId)
    .slice(-RECENT_CALLS)
    .reverse()
    .map(({ toolName, input }) => JSON.stringify({ toolName, input: clipData(input, RECENT_INPUT_LENGTH) }));
}
