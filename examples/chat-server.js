// A streaming server for the AI SDK's useChat. Any number of copies can share one PostgreSQL, with no lock.
// With the stand-in model, try "mail Hello". docs/servers.md shows the client.
//
//   DATABASE_URL=postgres://localhost/chat PORT=3000 node examples/chat-server.js
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import {
  convertToModelMessages,
  createUIMessageStream,
  isStepCount,
  pipeUIMessageStreamToResponse,
} from "ai";
import { safeValidateUIMessages, streamText, tool, toUIMessageStream } from "ai";
import { compactionHustle, defineRig, permissionReviewHustle, titleHustle } from "hustle-runtime";
import { hustleHooks } from "hustle-runtime/ai-sdk";
import { postgresStore } from "hustle-runtime/postgres";
import { z } from "zod";
import { print, readCommandLine } from "./support/command-line.js";

const MAX_BODY_BYTES = 8 << 20;
const STATUS = {
  invalid_input: 400,
  not_found: 404,
  wrong_owner: 404,
  behind: 409,
  fenced: 409,
  overtaken: 409,
  approval_used: 409,
};

const { model, contextWindow, overrides } = await readCommandLine(
  "DATABASE_URL=... node examples/chat-server.js [options]",
);
const rig = defineRig({
  loops: [{ name: "chat", model, contextWindow }],
  store: postgresStore(process.env.DATABASE_URL),
  hustles: [compactionHustle(overrides), permissionReviewHustle(overrides), titleHustle(overrides)],
});
// A chat that another copy takes over is routine.
rig.on("fault", ({ sessionId, reason, message }) => reason === "fenced" || print(`${sessionId}: ${message}`));

const tools = {
  send_mail: tool({
    description: "Send a mail to the user's team.",
    inputSchema: z.object({ text: z.string() }),
    execute({ text }) {
      print(`Mail: ${JSON.stringify(text)}`);
      return "Sent";
    },
  }),
};

/** The client sends its whole history, so an edit or a regeneration is just another history. */
async function chat(chats, body, response) {
  const { data: uiMessages } = await safeValidateUIMessages({ messages: body?.messages, tools });
  if (!uiMessages || !body.id) throw refuse("invalid_input", "The body must be as useChat sends it");
  await requireUpToDate(chats, body);
  const messages = await convertToModelMessages(uiMessages, { ignoreIncompleteToolCalls: true });
  const session = await chats.openSession({ id: body.id });
  const stop = new AbortController();
  response.once("close", () => stop.abort());

  async function execute({ writer }) {
    const tell = (type, data) => writer.write({ type: `data-${type}`, data, transient: true });
    const listeners = [
      session.on("title", ({ title }) => tell("title", title)),
      session.on("compacting", () => tell("compacting", true)),
      session.on("compactionEnded", () => tell("compacting", false)),
    ];
    try {
      const { stream } = streamText({
        model,
        messages,
        tools,
        stopWhen: isStepCount(10),
        abortSignal: stop.signal,
        onError() {}, // It also comes as a part of the stream.
        ...hustleHooks(session, { signal: stop.signal }),
      });
      for await (const chunk of toUIMessageStream({ stream, tools, onError: explain })) writer.write(chunk);
      if (session.title) tell("title", session.title);
      tell("fill", session.loop().tokens / session.loop().contextWindow);
    } finally {
      for (const remove of listeners) remove();
    }
  }
  const stream = createUIMessageStream({ execute, originalMessages: uiMessages, onError: explain });
  await pipeUIMessageStreamToResponse({ response, stream });
}

/** A request that comes twice, or from a tab that has missed a turn, would pass for an edit and undo that turn. */
async function requireUpToDate(chats, { id, messages, trigger, messageId }) {
  const endsInPrompt = messages.at(-1).role === "user";
  if (trigger === "regenerate-message" || (endsInPrompt && messageId)) return;
  const stored = await chats.readSession(id).catch((error) => {
    if (error.reason !== "not_found") throw error;
  });
  const prompts = (history = []) => history.filter(({ role }) => role === "user").length;
  if (prompts(messages.slice(0, -1)) < prompts(stored?.loops[0]?.history)) {
    throw refuse("behind", "This chat has moved on; load it again");
  }
}

async function route(request, response) {
  // A real server takes the owner from its own authentication. If there is none, this throws.
  const chats = rig.forOwner(request.headers["x-user"]);
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  if (pathname !== "/api/chat") throw refuse("not_found", "The only path is /api/chat");
  if (request.method === "GET") {
    // A title may be finished after the reply.
    const { title, loops } = await chats.readSession(searchParams.get("id"));
    response.setHeader("content-type", "application/json");
    return response.end(JSON.stringify({ title, history: loops[0]?.history }));
  }
  const fits = Number(request.headers["content-length"]) <= MAX_BODY_BYTES;
  if (!fits) throw refuse("invalid_input", "The body must have a content-length of at most 8 MiB");
  return chat(chats, await json(request).catch(() => {}), response);
}

function refuse(reason, message) {
  return Object.assign(new Error(message), { reason });
}

/** The client is told its own mistakes. Any other message may hold a provider's or a database's details. */
function explain(error) {
  if (STATUS[error?.reason]) return error.message;
  print(`Failed: ${error?.message}`);
  return "The server failed";
}

const server = createServer((request, response) =>
  route(request, response).catch((error) => {
    if (!response.headersSent) response.writeHead(STATUS[error.reason] ?? 500);
    response.end(explain(error));
  }),
);
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () =>
  print(`Listening on port ${server.address().port}`),
);
process.once("SIGTERM", () => server.close(() => rig.shutdown({ drain: true })));
