import type { ToolCallPart } from "../transcript/message.js";

type Call = Pick<ToolCallPart, "toolName" | "input">;

/** What the host's tools are, as far as that decides how a history is read. */
export interface ToolRoles {
  givesAnswer(toolName: string): boolean;
  pathWrittenBy(call: Call): string | undefined;
  /** Whether the call writes a file that is secret by its path as written. */
  namesSecret(call: Call, workspace: string | undefined): boolean;
  /** A write's input, without what is written. Any other call's is whole. */
  onlyPathOf(call: Call): unknown;
}

export const NO_ROLES: ToolRoles = {
  givesAnswer: () => false,
  pathWrittenBy: () => undefined,
  namesSecret: () => false,
  onlyPathOf: ({ input }) => input,
};
