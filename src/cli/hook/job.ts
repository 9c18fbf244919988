/** The rig's module runs in a process of its own, so nothing that it prints, and no way that it exits, is ours. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { pause } from "../../support/async.js";
import { isObject } from "../../support/data.js";
import type { HookEvent } from "./protocol.js";

const ATTEMPTS = 20;
const MAX_PAUSE_MS = 200;

export interface Job {
  readonly module: string;
  readonly event: HookEvent;
  /** The folder that the module's relative paths are read from. */
  readonly start: string;
  /** The reviewer's workspace. */
  readonly project: string;
  /** Why the request must be left to the person, whatever the reviewer would say. */
  readonly veto?: string;
}

export type Outcome =
  | { readonly status: "stored" | "allowed" | "fenced" }
  | { readonly status: "asked" | "failed"; readonly message: string };

export async function runJob(job: Job): Promise<Outcome> {
  // A literal `require.resolve` is what builds that trace files follow.
  const require = createRequire(import.meta.url);
  const script = require.resolve("./job-process.js");
  const child = fork(script, { cwd: job.start, stdio: ["ignore", process.stderr, process.stderr, "ipc"] });
  let outcome: Outcome | undefined;
  child.on("message", (message: { outcome?: Outcome }) => (outcome ??= message.outcome));
  child.send(job);
  const [code, signal] = (await once(child, "close")) as [number | null, string | null];
  outcome ??= { status: "failed", message: `The process of ${job.module} ended early (${signal ?? code})` };
  if (outcome.status === "failed") throw new Error(outcome.message);
  return outcome;
}

/** Whoever opens a session takes it from its writer, who has then stored nothing more and can start again. */
export async function untilUnfenced(attempt: () => Promise<Outcome>): Promise<Outcome> {
  for (let count = 0; count < ATTEMPTS; count++) {
    const outcome = await attempt();
    if (outcome.status !== "fenced") return outcome;
    await pause(Math.random() * MAX_PAUSE_MS);
  }
  throw new Error(`Other processes took the session over ${ATTEMPTS} times in a row`);
}

export function isFenced(error: unknown): boolean {
  return isObject(error) && (error.reason === "fenced" || isFenced(error.cause));
}
