import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Puts a stand-in on a loopback port until the test ends. Resolves to its origin, with no `/v1`. */
export async function serve({ fetch }) {
  const server = createServer(async (request, response) => {
    const reply = await fetch(`http://127.0.0.1${request.url}`, {
      method: "POST",
      body: await buffer(request),
    });
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
