import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** An HTTP server on this machine. `answer` returns `{ body, status?, headers? }` for each JSON request. */
export async function loopback(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    const { body, status = 200, headers, hangUp } = answer(requests.at(-1), requests.length - 1, request);
    if (hangUp) request.socket.destroy();
    else {
      response
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(body));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { baseURL: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

export const chatCompletion = (message, finish_reason = "stop") => ({
  id: "1",
  created: 1,
  model: "m",
  choices: [{ index: 0, message: { role: "assistant", ...message }, finish_reason }],
});
