import { readSession, type StoredLoop, type StoredSession } from "../../supervisor/archive.js";
import { mediaLabel, outputText } from "../../transcript/flatten.js";
import { isFailure, partsOf, type Part } from "../../transcript/message.js";
import { command, json } from "../command.js";
import { withStore } from "../stores.js";
import { asJson, harmless } from "../text.js";

export const show = command({
  parameters: ["STORE", "SESSION"],
  summary: "Show the conversation, with each summary where it stands",
  options: { json },
  async run([location, id], options) {
    const session = await withStore(location!, (store) => readSession(store, id!));
    if (options.json) return asJson(session);
    return [header(session), ...session.loops.flatMap(loopBlocks)].join("\n\n");
  },
});

function header({ id, title, owner, createdAt, updatedAt }: StoredSession): string {
  return Object.entries({
    Session: id,
    Title: title,
    Owner: owner,
    Created: createdAt,
    "Last used": updatedAt,
  })
    .flatMap(([name, value]) => (value === undefined ? [] : harmless(`${name}: ${value}`)))
    .join("\n");
}

function loopBlocks({ id, name, parentId, history, origins, summaries }: StoredLoop): string[] {
  const blocks = history.map((message, at) => {
    const mark = message.role === "user" && origins[at] === "host" ? " (host)" : "";
    return block(`[${at}] ${message.role}${mark}`, partsOf(message).map(partText).join("\n"));
  });
  // From the last, so that the positions before it still hold.
  for (const { cut, text } of summaries.toReversed()) {
    blocks.splice(cut, 0, block(`--- Summary of the messages before [${cut}] ---`, text));
  }
  return [harmless(`=== Loop ${name} (${id})${parentId ? `, spawned by ${parentId}` : ""} ===`), ...blocks];
}

/** Stored text is indented, so that none of it can pose as a heading. */
function block(heading: string, text: string): string {
  const lines = text.split(/\r?\n/).map((line) => `  ${line.split("\t").map(harmless).join("\t")}`);
  return [heading, ...lines].join("\n");
}

function partText(part: Part): string {
  switch (part.type) {
    case "text":
      return part.text;
    case "reasoning":
      return `(reasoning) ${part.text}`;
    case "tool-call":
      return `(call ${part.toolName}) ${JSON.stringify(part.input)}`;
    case "tool-result":
      return `(${isFailure(part.output) ? "error" : "result"} ${part.toolName}) ${outputText(part.output)}`;
    case "tool-approval-request":
      return "(approval requested)";
    case "tool-approval-response":
      return `(approval ${part.approved ? "given" : "refused"}) ${part.reason ?? ""}`;
    default:
      return `(${mediaLabel(part)})`;
  }
}
