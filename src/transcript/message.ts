/**
 * Messages are the AI SDK's `ModelMessage`, spelled out here so that `ai` need not be installed. What
 * comes in is typed loosely and checked at run time; parts of kinds that are not listed pass through.
 */

export type Json = null | string | number | boolean | Json[] | { [key: string]: Json | undefined };
export type ProviderOptions = Record<string, { [key: string]: Json | undefined }>;

interface Annotated {
  providerOptions?: ProviderOptions;
}

export interface TextPart extends Annotated {
  type: "text";
  text: string;
}

export interface ReasoningPart extends Annotated {
  type: "reasoning";
  text: string;
}

export interface ImagePart extends Annotated {
  type: "image";
  image: string | Uint8Array | URL;
  mediaType?: string;
}

export interface FilePart extends Annotated {
  type: "file";
  data: string | Uint8Array | URL;
  mediaType: string;
  filename?: string;
}

export interface ToolCallPart extends Annotated {
  type: "tool-call";
  toolCallId: string;
  toolName: string;
  input: unknown;
  providerExecuted?: boolean;
}

export type ToolOutput =
  | { type: "text"; value: string }
  | { type: "error-text"; value: string }
  | { type: "json"; value: Json }
  | { type: "error-json"; value: Json }
  | { type: "execution-denied"; reason?: string }
  | { type: "content"; value: (TextPart | { type: "file-data"; data: string; mediaType: string })[] };

export interface ToolResultPart extends Annotated {
  type: "tool-result";
  toolCallId: string;
  toolName: string;
  output: ToolOutput;
}

export interface ApprovalRequestPart {
  type: "tool-approval-request";
  approvalId: string;
  toolCallId: string;
  isAutomatic?: boolean;
}

export interface ApprovalResponsePart {
  type: "tool-approval-response";
  approvalId: string;
  approved: boolean;
  reason?: string;
}

type UserPart = TextPart | ImagePart | FilePart;
type AssistantPart =
  | TextPart
  | ReasoningPart
  | FilePart
  | ToolCallPart
  | ToolResultPart
  | ApprovalRequestPart;
type ToolPart = ToolResultPart | ApprovalResponsePart;
export type Part = UserPart | AssistantPart | ToolPart;

export type Message = Annotated & { summary?: boolean } & (
    | { role: "system"; content: string }
    | { role: "user"; content: string | UserPart[] }
    | { role: "assistant"; content: string | AssistantPart[] }
    | { role: "tool"; content: ToolPart[] }
  );

/** Any `ModelMessage`, from any version of the AI SDK. */
export type MessageInput =
  | Message
  | { readonly role: Message["role"]; readonly content: string | readonly { readonly type: string }[] };

export function partsOf(message: Message): readonly Part[] {
  return typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
}

export function withParts(message: Message, parts: readonly Part[]): Message {
  return Object.freeze({ ...message, content: Object.freeze(parts) }) as Message;
}

export function textOf({ content }: Message): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (isText(part) && part.text !== "" ? [part.text] : [])).join("\n");
}

/** A part of a kind that we do not know, such as `input_text`, is read as text if it holds some. */
export function isText(part: { type: string }): part is TextPart {
  return "text" in part && typeof part.text === "string" && !isReasoning(part);
}

export function isReasoning({ type }: { type: string }): boolean {
  return type === "reasoning" || type === "reasoning-file";
}

export function isFailure({ type }: ToolOutput): boolean {
  return type.startsWith("error");
}

export function toolCallsOf(message: Message): ToolCallPart[] {
  return partsOf(message).filter((part) => part.type === "tool-call");
}
