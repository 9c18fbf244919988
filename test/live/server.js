/** llama-server on loopback, with a small model. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { install } from "./install.js";

const CONTEXT_SIZE = 8192;

export async function startServer(port) {
  const { server, name, weights, template } = install();
  port ??= await freePort();
  const options = {
    model: weights,
    alias: name,
    "chat-template-file": template,
    host: "127.0.0.1",
    port,
    "ctx-size": CONTEXT_SIZE,
    parallel: 1,
    seed: 1,
    temp: 0.2,
    // A small model may repeat itself for ever.
    "repeat-penalty": 1.1,
    predict: 1024,
  };
  const args = Object.entries(options).flatMap(([option, value]) => [`--${option}`, String(value)]);
  const child = spawn(server, args, { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-4000)));
  const stop = () => void child.kill();
  process.on("exit", stop);

  const url = `http://127.0.0.1:${port}/v1`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`llama-server did not start:\n${log}`);
    await setTimeout(200);
  }
  return { url, model: name, stop };
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}
