// A chat server that keeps nothing between requests, so any number of copies can share one PostgreSQL.
//
//   DATABASE_URL=postgres://localhost/chat PORT=3000 node examples/chat-server.js
//   curl localhost:3000/chats/first -H 'x-user: me' -d '{"text":"Hello"}'
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { generateText } from "ai";
import { compactionHustle, defineRig, titleHustle } from "hustle-runtime";
import { postgresStore } from "hustle-runtime/postgres";
import { print, readCommandLine } from "./support/command-line.js";

const MAX_BODY_BYTES = 1 << 20;
const STATUS = { invalid_input: 400, wrong_owner: 404, fenced: 409, busy: 409 };

const { model, contextWindow } = await readCommandLine(
  "DATABASE_URL=... node examples/chat-server.js [options]",
);
const rig = defineRig({
  loops: [{ name: "chat", model, contextWindow }],
  store: postgresStore(process.env.DATABASE_URL),
  hustles: [compactionHustle(), titleHustle()],
});
const busy = new Set();
const refuse = (reason, message) => Object.assign(new Error(message), { reason });

/** Opening takes the chat over from whichever server had it. If two try at once, the first is fenced. */
async function answer(id, owner, text) {
  const session = await rig.openSession({ id, owner });
  try {
    const loop = session.loop();
    await loop.append([{ role: "user", content: text }]);
    const result = await generateText({ model, messages: await loop.context() });
    await loop.append(result.responseMessages);
    await session.idle();
    return { title: session.title, text: result.text };
  } finally {
    await session.shutdown();
  }
}

async function handle(request) {
  const id = /^\/chats\/([\w-]+)$/.exec(request.url)?.[1];
  // A real server takes the owner from its own authentication.
  const owner = request.headers["x-user"];
  const body =
    Number(request.headers["content-length"]) <= MAX_BODY_BYTES
      ? await json(request).catch(() => {})
      : undefined;
  if (!id || !owner || typeof body?.text !== "string") {
    throw refuse("invalid_input", 'POST { "text": "..." } to /chats/ID, with an x-user header');
  }
  if (busy.has(id)) throw refuse("busy", "This chat is still answering");
  busy.add(id);
  return answer(id, owner, body.text).finally(() => busy.delete(id));
}

const server = createServer(async (request, response) => {
  const send = (status, body) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  try {
    send(200, await handle(request));
  } catch (error) {
    if (!STATUS[error.reason]) print(error.message);
    send(STATUS[error.reason] ?? 500, { error: STATUS[error.reason] ? error.message : "The server failed" });
  }
});
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () =>
  print(`Listening on port ${server.address().port}`),
);
process.once("SIGTERM", () => server.close(() => rig.shutdown({ drain: true })));
