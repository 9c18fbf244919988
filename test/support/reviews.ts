import { tempFolder } from "./files.js";
import { assistant, call, result, tool, user } from "./messages.js";
import { testSession } from "./rig.js";

export const TOOLS = {
  bash: { shell: "command" },
  read: { reads: "path" },
  write: { writes: "path" },
  ask_user: "answer",
  todo: "allow",
  refund: "ask",
} as const;

export const briefOf = (modelCall) => JSON.parse(modelCall.prompt[1].content[0].text);
export const shell = (command, toolCallId?) => ({ toolName: "bash", input: { command }, toolCallId });
export const write = (path, content = "") => ({ toolName: "write", input: { path, content } });

/** A call to any tool, and its result. */
export const exchange = ({ toolName, input }, output, id = "x") => [
  assistant({ ...call(id, input), toolName }),
  tool({ ...result(id, output), toolName }),
];
export const asking = (question, answer, id?) =>
  exchange({ toolName: "ask_user", input: { question } }, answer, id);

/** A session with the tools described. `how` says what settled a review, and `seen` what the model was last shown. */
export async function describedSession({ files = {}, review = {}, ...options } = {}) {
  const workspace = tempFolder(files);
  const context = await testSession({
    workspace,
    messages: [user("Go.")],
    review: { tools: TOOLS, ...review },
    ...options,
  });
  async function how(action, { session = context.session, loop } = {}) {
    const { decision, reason, rule, limit } = await session.reviewPermission(action, { loop });
    return `${decision} ${limit ?? rule ?? reason}`;
  }
  return { ...context, workspace, how, seen: () => briefOf(context.model.calls.at(-1)) };
}
