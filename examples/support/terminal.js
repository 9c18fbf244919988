// What the two terminal agents share: a prompt, a question, and a shell tool that really runs commands.
import { exec } from "node:child_process";
import { createInterface } from "node:readline";
import { z } from "zod";
import { harmless } from "./command-line.js";

const lines = createInterface(process.stdin)[Symbol.asyncIterator]();

/** Undefined once the input has ended. */
export async function prompt(text) {
  process.stdout.write(harmless(text));
  return (await lines.next()).value;
}

export async function confirm(input, reason) {
  return (await prompt(`${reason}\nRun ${JSON.stringify(input)}? [y/N] `))?.trim() === "y";
}

export const bash = {
  description: "Run a shell command in the working directory.",
  schema: z.object({ command: z.string() }),
  run: ({ command }) =>
    new Promise((resolve) => {
      exec(command, { timeout: 60_000 }, (error, stdout, stderr) =>
        resolve(`${stdout}${stderr}${error ? `[exit ${error.code}]` : ""}`),
      ).stdin.end();
    }),
};
