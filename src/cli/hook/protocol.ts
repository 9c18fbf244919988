/** What Claude Code and Codex send to a command hook, and what they accept from it. The two agree on all of this. */
import { z } from "zod";
import type { ToolDescription } from "../../facilities/review/options.js";
import { isObject } from "../../support/data.js";
import type { Json } from "../../transcript/message.js";

/** Enough to know whose words are at stake, even if the rest cannot be read. */
export const envelope = z.looseObject({ session_id: z.string().min(1), hook_event_name: z.string() });

const common = z.object({
  session_id: z.string(),
  cwd: z.string(),
  /** Only within a subagent. */
  agent_id: z.string().nullish(),
  /** Only from Codex. */
  turn_id: z.string().optional(),
});
const toolCall = { tool_name: z.string().min(1), tool_input: z.json() };

export const hookEvent = z.discriminatedUnion("hook_event_name", [
  common.extend({
    hook_event_name: z.literal("UserPromptSubmit"),
    prompt: z.string(),
    source: z.string().optional(),
  }),
  common.extend({ hook_event_name: z.literal("PermissionRequest"), ...toolCall }),
  common.extend({
    hook_event_name: z.literal("PostToolUse"),
    ...toolCall,
    tool_use_id: z.string(),
    tool_response: z.unknown().optional(),
  }),
  common.extend({ hook_event_name: z.literal("Stop"), last_assistant_message: z.string().nullish() }),
]);

export type HookEvent = z.infer<typeof hookEvent>;
export type EventOf<Name> = Extract<HookEvent, { hook_event_name: Name }>;

export const QUESTION_TOOL = "AskUserQuestion";

/** Their permission dialog is the question itself, so an "allow" would answer in the user's place. */
export const DIALOG_TOOLS = [QUESTION_TOOL, "ExitPlanMode"];

/** Codex calls its shell "Bash" too. Its `apply_patch` has no argument that is a path. */
export const BUILT_IN_TOOLS: Record<string, ToolDescription> = {
  Bash: { shell: "command" },
  Monitor: { shell: "command" },
  Read: { reads: "file_path" },
  Edit: { writes: "file_path" },
  MultiEdit: { writes: "file_path" },
  Write: { writes: "file_path" },
  NotebookEdit: { writes: "notebook_path" },
  [QUESTION_TOOL]: "answer",
};

/** How the harness's own turns begin, for the versions that send no `source`. */
const HARNESS_TEXT =
  /^\s*(?:<(?:task-notification|system-reminder|cross-session-message|teammate-message|subagent_notification|hook_prompt|channel)[\s>]|\[SYSTEM NOTIFICATION)/;

export function isTypedByUser({ agent_id, source, prompt }: EventOf<"UserPromptSubmit">): boolean {
  if (agent_id) return false;
  return source === "user" || ((source ?? "sdk") === "sdk" && !HARNESS_TEXT.test(prompt));
}

/** The user's part of the question tool's result, which also repeats every option. Nothing, if it timed out. */
export function answersIn({ tool_response: result }: EventOf<"PostToolUse">): Json | undefined {
  if (!isObject(result)) throw new Error("The answer to a question came in a form that is not known");
  if (result.afkTimeoutMs !== undefined) return undefined;
  const annotations = Object.values(isObject(result.annotations) ? result.annotations : {});
  const notes = annotations.flatMap((annotation) => (isObject(annotation) && annotation.notes) || []);
  const given: object = {
    answers: result.answers,
    response: result.response,
    ...(notes.length > 0 && { notes }),
  };
  return given as Json;
}

export const ALLOW = JSON.stringify({
  hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } },
});

/** It decides nothing, and is shown to the person and not to the agent. */
export function notice(text: string): string {
  return JSON.stringify({ systemMessage: `hustle: ${text}` });
}
