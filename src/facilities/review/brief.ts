/** The reviewer's input. It is JSON, so that nothing in it can pose as a part of the prompt. */
import type { HustleSpec } from "../../definition/hustle.js";
import type { Conversation } from "../../journal/conversation.js";
import { partsOf } from "../../transcript/message.js";
import { clipMiddle } from "../../transcript/text.js";
import { estimateText } from "../../transcript/tokens.js";
import { firstAndNewest } from "../../transcript/user-words.js";
import { windowOf, type FacilityLoop } from "../facility.js";
import type { Action } from "./assessment.js";

/** The rest of the window is for the prompt, the evidence and the answer. */
const WINDOW_SHARE = 0.6;
const RECENT_CALLS = 8;
const RECENT_MESSAGES = 64;
const RECENT_INPUT_LENGTH = 400;

export interface Brief {
  readonly text: string;
  readonly hasAllUserText: boolean;
}

/** Nothing, if the action does not fit whole. */
export function brief(
  spec: HustleSpec,
  loop: FacilityLoop,
  workspace: string | undefined,
  action: Action,
): Brief | undefined {
  const { userWords } = loop.root.conversation;
  const actionJson = JSON.stringify({ toolName: action.toolName, input: action.input });
  const render = (said: string[], omitted: number, calls: string[]) =>
    `{"userMessages":[${said.join()}],"userMessagesOmitted":${omitted},"untrustedRecentToolCalls":[${calls.join()}],` +
    `"workspace":${JSON.stringify(workspace ?? null)},"action":${actionJson}}`;

  let bytes = spec.limits.inputBytes;
  let tokens = windowOf(spec, loop) * WINDOW_SHARE;
  const reserve = (json: string) => {
    const [size, cost] = [Buffer.byteLength(json) + 1, estimateText(json)];
    if (size > bytes || cost > tokens) return false;
    bytes -= size;
    tokens -= cost;
    return true;
  };
  if (!reserve(render([], userWords.length, []))) return undefined;

  // A message is shown whole or not at all: half of one could read as a permission that the rest withdraws.
  const said = firstAndNewest(userWords, userWords.length, (words) => {
    const text = words.text.length < bytes ? JSON.stringify(words.text) : undefined;
    return text && reserve(text) ? { ...words, text } : undefined;
  }).map(({ text }) => text);
  const calls = recentCalls(loop.conversation, action).filter(reserve).reverse();
  return {
    text: render(said, userWords.length - said.length, calls),
    hasAllUserText: said.length === userWords.length,
  };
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
    .map(({ toolName, input = null }) => {
      const json = JSON.stringify(input);
      return JSON.stringify({
        toolName,
        input: json.length > RECENT_INPUT_LENGTH ? clipMiddle(json, RECENT_INPUT_LENGTH) : input,
      });
    });
}
