/** What the user and the agent said, as messages of the session. */
import type { Loop } from "../../supervisor/loop.js";
import type { Session } from "../../supervisor/session.js";
import { attempt } from "../../support/attempt.js";
import { isObject } from "../../support/data.js";
import type { MessageInput } from "../../transcript/message.js";
import { exchangeOf } from "../exchange.js";
import { answersIn, isTypedByUser, QUESTION_TOOL, type EventOf, type HookEvent } from "./protocol.js";

const NOT_KEPT = { type: "text", value: "(not kept)" } as const;

export async function record(session: Session, event: HookEvent): Promise<void> {
  const loop = loopOf(session, event);
  if (event.hook_event_name === "UserPromptSubmit") {
    const origin = isTypedByUser(event) ? "user" : "host";
    await loop.append([{ role: "user", content: event.prompt }], { origin });
  } else if (event.hook_event_name === "Stop" && event.last_assistant_message) {
    await loop.append([{ role: "assistant", content: event.last_assistant_message }]);
  } else if (event.hook_event_name === "PostToolUse") {
    await loop.append(messagesOf(event));
  }
}

/** Only a question's result is kept, since a reviewer is shown no other. */
function messagesOf(event: EventOf<"PostToolUse">): MessageInput[] {
  const { tool_name: toolName, tool_use_id: toolCallId, tool_input: input } = event;
  if (toolName !== QUESTION_TOOL) return exchangeOf({ toolName, toolCallId, input }, NOT_KEPT);
  // The harness adds the answers to the input, where they would be taken for the agent's text.
  const call = { toolName, toolCallId, input: { questions: isObject(input) ? input.questions : undefined } };
  const value = answersIn(event);
  return value ? exchangeOf(call, { type: "json", value }) : [];
}

export function loopOf(session: Session, { agent_id }: HookEvent): Loop {
  if (!agent_id) return session.loop();
  const name = `subagent ${agent_id}`;
  return attempt(() => session.loop(name)) ?? session.spawnLoop(name);
}
