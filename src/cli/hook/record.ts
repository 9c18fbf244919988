/** What the user and the agent said, as messages of the session. */
import type { Loop } from "../../supervisor/loop.js";
import type { Session } from "../../supervisor/session.js";
import { isObject } from "../../support/data.js";
import { exchangeOf } from "../exchange.js";
import { answersIn, isTypedByUser, type HookEvent } from "./protocol.js";

export async function record(session: Session, event: HookEvent): Promise<void> {
  const loop = loopOf(session, event);
  if (event.hook_event_name === "UserPromptSubmit") {
    const origin = isTypedByUser(event) ? "user" : "host";
    await loop.append([{ role: "user", content: event.prompt }], { origin });
  } else if (event.hook_event_name === "Stop" && event.last_assistant_message) {
    await loop.append([{ role: "assistant", content: event.last_assistant_message }]);
  } else if (event.hook_event_name === "PostToolUse") {
    // The harness adds the answers to the input, where they would be taken for the agent's text.
    const input = { questions: isObject(event.tool_input) ? event.tool_input.questions : undefined };
    const call = { toolName: event.tool_name, toolCallId: event.tool_use_id, input };
    const value = answersIn(event);
    if (value) await loop.append(exchangeOf(call, { type: "json", value }));
  }
}

export function loopOf(session: Session, { agent_id }: HookEvent): Loop {
  if (!agent_id) return session.loop();
  const name = `subagent ${agent_id}`;
  try {
    return session.loop(name);
  } catch {
    return session.spawnLoop(name);
  }
}
