import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Resolves, once the server has printed "Ready", to a function that stops it. */
export function startServer(file, args, options?) {
  const server = spawn(file, args, options);
  const exited = once(server, "exit");
  const stop = async () => {
    server.kill();
    await exited;
  };
  let printed = "";
  return new Promise((resolve, reject) => {
    const read = (chunk) => (printed += chunk).includes("Ready") && resolve(stop);
    server.stdout.on("data", read);
    server.stderr.on("data", read);
    exited.then(() => reject(new Error(`${file} ended:\n${printed}`)), reject);
  });
}
