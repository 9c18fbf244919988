/** What the AI SDK is told about a tool call: run it, ask the person, or deny it. */
import type { ModelMessage, Tool, ToolApprovalStatus, ToolSet } from "ai";
import { DefinitionError } from "../../errors.js";
import type { Action, Verdict } from "../../facilities/review/assessment.js";
import { digestOf, ownField } from "../../support/data.js";
import type { Loop } from "../../supervisor/loop.js";
import { partsOf, type Message } from "../../transcript/message.js";
import { pair } from "../../transcript/pairing.js";
import { objectionOf } from "../objection.js";
import type { ReviewChoice } from "../review-choice.js";
import { claimRecall } from "./recall-tool.js";

export interface Approval {
  toolCall: { toolCallId: string; toolName: string; input: unknown; providerExecuted?: boolean };
  tools: ToolSet | undefined;
  toolsContext: Record<string, unknown>;
  messages: ModelMessage[];
}

export async function decide(
  approval: Approval,
  review: (action: Action) => Promise<Verdict>,
  choice: ReviewChoice,
  onAsk: "ask" | "deny",
  loop: Loop,
): Promise<ToolApprovalStatus> {
  const { toolCall, tools = {} } = approval;
  const { toolCallId, toolName, input, providerExecuted } = toolCall;
  // The provider has run it already, and a denial would leave its result without a call.
  if (providerExecuted) return "not-applicable";
  const tool = ownField(tools, toolName);
  const action = { toolCallId, toolName, input };
  const isRecall = claimRecall(tool, input, loop);
  if (!choice.names(toolName)) {
    if (choice.isOn && isCodeMode(tool)) {
      throw new DefinitionError(
        "review",
        `the tools that "${toolName}" calls from its code pass no hook, and would run unreviewed. ` +
          `Name "${toolName}" in review, so that its code is reviewed as a whole`,
      );
    }
    if (await wantsApproval(tool, approval)) return "user-approval";
    if (isRecall || !choice.includes(action, Object.keys(tools))) return "not-applicable";
  }
  const { description } = tool ?? {};
  const verdict = await review({ ...action, ...(typeof description === "string" && { description }) });
  if (verdict.decision === "allow") return "not-applicable";
  if (onAsk === "deny") return { type: "denied", reason: objectionOf(verdict, "agent") };
  return { type: "user-approval", reason: objectionOf(verdict, "person") };
}

/** If the messages end in a person's approval of this call, a key that is the same whenever it is sent. */
export function approvalOf({ toolCall, messages }: Approval): string | undefined {
  const last = messages.at(-1) as Message | undefined;
  const approved = (last?.role === "tool" ? partsOf(last) : []).flatMap((part) =>
    part.type === "tool-approval-response" && part.approved ? [part.approvalId] : [],
  );
  if (approved.length === 0) return undefined;
  const call = pair(messages as Message[]).findLast(
    ({ parts }) => parts[0].toolCallId === toolCall.toolCallId,
  );
  const request = call?.parts.find((part) => "approvalId" in part && approved.includes(part.approvalId));
  if (!request || !("approvalId" in request) || call?.answered) return undefined;
  return digestOf([request.approvalId, toolCall.toolCallId, toolCall.toolName, toolCall.input]);
}

/** A `toolApproval` function takes the place of each tool's `needsApproval`, which must not lapse by that. */
async function wantsApproval(
  tool: Tool | undefined,
  { toolCall, toolsContext, messages }: Approval,
): Promise<boolean> {
  const { toolName, toolCallId, input } = toolCall;
  const wants = tool?.needsApproval;
  return typeof wants === "function"
    ? wants(input, { toolCallId, messages, context: toolsContext[toolName] })
    : Boolean(wants);
}

/** Once the AI SDK has bound code mode to its tools, only the description tells what it is. */
function isCodeMode(tool: Tool | undefined): boolean {
  const { description, experimental_toolCaller: caller } = (tool ?? {}) as {
    description?: unknown;
    experimental_toolCaller?: { type: string };
  };
  return (
    caller?.type === "local" ||
    (typeof description === "string" && description.startsWith("Execute code-mode"))
  );
}
