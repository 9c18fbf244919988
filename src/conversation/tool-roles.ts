import type { ToolCallPart } from "../transcript/message.js";

type Call = Pick<ToolCallPart, "toolName" | "input">;

/** What the host's tools are, as far as that decides how a history is read. */
export interface ToolRoles {
  givesAnswer(toolName: string): boolean;
  pathWrittenBy(call: Call): string | undefined;
  /** The call's input as it may be stored or shown later: of a write to a secret file, only the path. */
  keptInput(call: Call, workspace: string | undefined): unknown;
}

export const NO_ROLES: ToolRoles = {
  givesAnswer: () => false,
  pathWrittenBy: () => undefined,
  keptInput: ({ input }) => input,
};
