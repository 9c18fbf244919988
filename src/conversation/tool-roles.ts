import type { ToolCallPart } from "../transcript/message.js";

/** What the host's tools are, as far as that decides how a history is read. */
export interface ToolRoles {
  givesAnswer(toolName: string): boolean;
  pathWrittenBy(call: ToolCallPart): string | undefined;
}

export const NO_ROLES: ToolRoles = { givesAnswer: () => false, pathWrittenBy: () => undefined };
