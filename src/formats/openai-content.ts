/** The content of a message, in either of OpenAI's APIs. */
import type { Message, Part } from "../transcript/message.js";
import { blocksOf, file, opaque, refuseRole } from "./parts.js";

interface FileFields {
  file_data?: string;
  file_id?: string;
  file_url?: string;
  filename?: string;
}

interface Block extends FileFields {
  type: string;
  text?: string;
  refusal?: string;
  image_url?: string | { url: string };
  input_audio?: { data: string; format: string };
  file?: FileFields;
}

export type Content = string | readonly Block[] | null | undefined;

const ROLES = new Map<unknown, Message["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "assistant"],
]);

export function readRole(role: unknown, at: number): Message["role"] {
  return ROLES.get(role) ?? refuseRole(at, role);
}

export function readContent(content: Content, at: number): Part[] {
  return blocksOf(content, at).map((block) => readBlock(block, at));
}

function readBlock(block: Block, at: number): Part {
  switch (block.type) {
    case "text":
    case "input_text":
    case "output_text":
    case "refusal":
      return { type: "text", text: (block.text ?? block.refusal)! };
    case "image_url":
    case "input_image":
    case "computer_screenshot":
      return file("image", typeof block.image_url === "object" ? block.image_url?.url : block.image_url);
    case "input_audio":
      return file(`audio/${block.input_audio?.format}`, block.input_audio?.data);
    case "file":
    case "input_file": {
      const { file_data, file_url, file_id, filename } = block.file ?? block;
      const mediaType = /^data:([^;,]{1,100})/.exec(file_data ?? "")?.[1] ?? "application/octet-stream";
      return file(mediaType, file_data ?? file_url ?? file_id, filename);
    }
    default:
      return opaque(block, at);
  }
}
