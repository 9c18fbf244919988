/**
 * The reviewer as a command hook. The user's words never wait: they take the session from whoever has it. All else
 * takes turns, waits for words that are on their way, and starts again if it is overtaken.
 */
import { resolve } from "node:path";
import { json as readJson } from "node:stream/consumers";
import type { z } from "zod";
import { messageOf } from "../../errors.js";
import { nameWithin } from "../../evidence/workspace/paths.js";
import { pause } from "../../support/async.js";
import { attempt } from "../../support/attempt.js";
import { digestOf, isObject } from "../../support/data.js";
import { command } from "../command.js";
import { runJob, untilUnfenced, type Job, type Outcome } from "../hook/job.js";
import { Ledger } from "../hook/ledger.js";
import {
  ALLOW,
  DIALOG_TOOLS,
  envelope,
  hookEvent,
  notice,
  QUESTION_TOOL,
  type EventOf,
} from "../hook/protocol.js";
import { harmless } from "../text.js";

const WORDS = "words";
const WORDS_WAIT_MS = 60_000;
const POLL_MS = 25;

const LOST_WORDS =
  "something that you wrote could not be stored, so nothing more is approved in this session.";
const ASKED_BEFORE = "this same action was left to you before.";

export const hook = command({
  parameters: ["RIG"],
  summary: "Answer a hook of Claude Code or Codex, read from standard input",
  options: {},
  async run([module]) {
    try {
      const outcome = await handle(module!, parse(envelope, await readJson(process.stdin)));
      if (outcome?.status === "asked") return notice(harmless(outcome.message));
      return outcome?.status === "allowed" ? ALLOW : "";
    } catch (error) {
      // With an exit code, Codex would not show the cause.
      const cause = harmless(messageOf(error));
      console.error(`hustle: ${cause}`);
      return notice(cause);
    }
  },
});

async function handle(given: string, sent: z.infer<typeof envelope>): Promise<Outcome | undefined> {
  // Claude Code starts a hook wherever the agent last went, and a relative path must not mean another file there.
  const start = process.env.CLAUDE_PROJECT_DIR || process.cwd();
  const module = resolve(start, given);
  const ledger = new Ledger(module, sent.session_id);
  const job = (): Job => {
    const event = parse(hookEvent, sent);
    const isInProject = process.env.CLAUDE_PROJECT_DIR && nameWithin(start, event.cwd) !== undefined;
    return { module, start, event, project: isInProject ? start : event.cwd };
  };
  switch (sent.hook_event_name) {
    case "UserPromptSubmit":
      return storeWords(ledger, job);
    case "PostToolUse":
      return sent.tool_name === QUESTION_TOOL ? storeWords(ledger, job) : storeInTurn(ledger, job);
    case "Stop":
      return storeInTurn(ledger, job);
    case "PermissionRequest":
      return DIALOG_TOOLS.includes(sent.tool_name as string) ? undefined : decide(ledger, job());
    default:
      return undefined;
  }
}

async function storeWords(ledger: Ledger, job: () => Job): Promise<Outcome> {
  // A ledger that cannot be written stops every approval by itself, and is no reason to lose the words.
  attempt(() => ledger.begin(WORDS));
  try {
    const outcome = await untilUnfenced(() => runJob(job()));
    attempt(() => ledger.end(WORDS, true));
    return outcome;
  } catch (error) {
    attempt(() => ledger.end(WORDS, false));
    throw new Error(`${messageOf(error)}. Nothing more is approved in this session.`, { cause: error });
  }
}

function storeInTurn(ledger: Ledger, job: () => Job): Promise<Outcome> {
  return ledger.inTurn(() =>
    untilUnfenced(async () => {
      await settledWords(ledger);
      return runJob(job());
    }),
  );
}

async function decide(ledger: Ledger, job: Job): Promise<Outcome> {
  const subject = subjectOf(job.event as EventOf<"PermissionRequest">);
  const review = async (): Promise<Outcome> => {
    const outcome = await runJob({ ...job, veto: await vetoOf(ledger, subject) });
    // Words that were on their way meanwhile may take the permission back.
    return outcome.status === "allowed" && ledger.stateOf(WORDS) !== "clear" ? { status: "fenced" } : outcome;
  };
  ledger.begin(subject);
  return ledger.inTurn(async () => {
    let outcome: Outcome | undefined;
    try {
      return (outcome = await untilUnfenced(review));
    } finally {
      ledger.end(subject, outcome?.status === "allowed");
    }
  });
}

async function vetoOf(ledger: Ledger, subject: string): Promise<string | undefined> {
  if ((await settledWords(ledger)) !== "clear") return LOST_WORDS;
  return ledger.stateOf(subject) === "failed" ? ASKED_BEFORE : undefined;
}

async function settledWords(ledger: Ledger) {
  const giveUpAt = performance.now() + WORDS_WAIT_MS;
  while (ledger.stateOf(WORDS) === "pending" && performance.now() < giveUpAt) await pause(POLL_MS);
  return ledger.stateOf(WORDS);
}

/** A request has no call id. The agent words its remarks anew each time, so they do not make it another action. */
function subjectOf({ tool_name, tool_input: input }: EventOf<"PermissionRequest">): string {
  return digestOf([tool_name, isObject(input) && "command" in input ? input.command : input]);
}

function parse<Parsed>(schema: z.ZodType<Parsed>, sent: unknown): Parsed {
  const parsed = schema.safeParse(sent);
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw new Error(`Standard input is not a hook's event (${[...path, message].join(": ")})`);
}
