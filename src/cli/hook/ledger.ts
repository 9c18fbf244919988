/**
 * What the hooks of one session must know of each other even when the rig or its store fails. An entry is an empty
 * file, made before the work starts and removed once it has succeeded, so a failure needs no write to be remembered.
 */
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { codeOf } from "../../errors.js";
import { digestOf } from "../../support/data.js";

/** Less than the ten minutes after which both programs end a hook. */
const TURN_WAIT_MS = 480_000;
const FAILED = "failed";

export function ledgersFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local/state"), "hustle-runtime/hooks");
}

export class Ledger {
  readonly #folder: string;

  constructor(module: string, sessionId: string) {
    this.#folder = join(ledgersFolder(), digestOf([module, sessionId]).slice(0, 32));
  }

  begin(subject: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    // An entry under our own process id was left by a process that had the id before.
    this.end(subject, false);
    writeFileSync(this.#entry(subject, process.pid), "");
  }

  /** Does nothing if the entry has been ended already. */
  end(subject: string, hasSucceeded: boolean): void {
    try {
      if (hasSucceeded) rmSync(this.#entry(subject, process.pid));
      else renameSync(this.#entry(subject, process.pid), this.#entry(subject, FAILED));
    } catch (error) {
      if (!["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "")) throw error;
    }
  }

  /** The entry of a process that was killed counts as failed. */
  stateOf(subject: string): "failed" | "pending" | "clear" {
    const owners = () =>
      readdirSync(this.#folder).flatMap((name) =>
        name.startsWith(`${subject}.`) ? name.split(".")[1]! : [],
      );
    const gone = owners().filter((owner) => owner === FAILED || !isRunning(Number(owner)));
    // Read again, since a process may have removed its entry and exited in between.
    const left = owners();
    if (left.some((owner) => owner === FAILED || gone.includes(owner))) return "failed";
    return left.length > 0 ? "pending" : "clear";
  }

  /** One process at a time. Node has no file lock, so this takes SQLite's, which ends with its process. */
  async inTurn<T>(work: () => Promise<T>): Promise<T> {
    const { default: Database } = await import("better-sqlite3");
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const lock = new Database(join(this.#folder, "turn"), { timeout: TURN_WAIT_MS });
    try {
      lock.exec("BEGIN IMMEDIATE");
      return await work();
    } finally {
      lock.close();
    }
  }

  #entry(subject: string, owner: number | string): string {
    return join(this.#folder, `${subject}.${owner}`);
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
