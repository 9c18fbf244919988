// `npm start`: compact a transcript, review two commands, shut down, and restore from SQLite.
import { rmSync } from "node:fs";
import { mkdtemp, readdir, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { compactionHustle, defineRig, permissionReviewHustle, sqliteStore } from "hustle-runtime";
import { fail, print, readCommandLine } from "./support/command-line.js";

async function main(folder) {
  const { model, contextWindow, overrides, positionals } = await readCommandLine(
    "npm start -- [TRANSCRIPT.json] [options]",
  );
  if (positionals.length > 1) throw new Error("Give one transcript at most");
  const transcript = positionals.length > 0 ? await readTranscript(positionals[0]) : await sampleTranscript();
  const startRig = () =>
    defineRig({
      loops: [{ name: "assistant", model, contextWindow }],
      store: sqliteStore(join(folder, "sessions.db")),
      hustles: [compactionHustle(overrides), permissionReviewHustle(overrides)],
    });

  const id = await withRig(startRig(), async (rig) => {
    const session = await rig.openSession({ workspace: "." });
    await session.loop().append(transcript);
    await showCompaction(session, transcript.length);
    print("\nReviews (nothing is run)");
    for (const command of ["wc -l package.json", "rm -rf src"]) await showReview(session, command);
    return session.id;
  });

  await withRig(startRig(), async (rig) => {
    const session = await rig.restoreSession(id);
    print(
      `\nShut down, and restored from SQLite: ${session.loop().messages.length} messages in view, ${session.interrupted.length} interrupted runs`,
    );
    print("\nAudit trail");
    for await (const { runId, type, descriptor, reason, durationMs, usage } of rig.audit(id)) {
      const facts = [
        reason,
        durationMs !== undefined && `${durationMs} ms`,
        usage?.inputTokens && `${usage.inputTokens} tokens in`,
      ];
      print(
        `  ${runId.slice(0, 8)}  ${descriptor.name.padEnd(17)}  ${type.padEnd(15)}  ${facts.filter(Boolean).join(", ")}`.trimEnd(),
      );
    }
  });
}

const withRig = (rig, work) => work(rig).finally(() => rig.shutdown());

async function showCompaction(session, before) {
  print(`\nCompacting about ${session.loop().tokens} tokens…`);
  const result = await session.compact().catch((error) => {
    // A small model may write a poor summary. That leaves the transcript as it was, so the demo goes on.
    if (error.stage !== "output") throw error;
    return { status: "skipped", reason: error.message };
  });
  if (result.status === "skipped") return print(`Compaction skipped: ${result.reason}`);
  const view = session.loop().messages;
  print(
    `Compacted ${before} messages to ${view.length}, and about ${result.tokensBefore} tokens to ${result.tokensAfter}`,
  );
  const summary =
    /<summary>\n([^]*)\n<\/summary>/.exec(view.find((message) => message.summary)?.content)?.[1] ?? "";
  for (const line of summary.split("\n").slice(0, 8)) print(`  | ${line.slice(0, 140)}`);
}

async function showReview(session, command) {
  const { decision, reason, assessment, error } = await session.reviewPermission({
    toolName: "bash",
    input: { command },
  });
  print(`  ${decision.padEnd(5)}  ${command}`);
  print(
    `         ${assessment ? `${assessment.risk} risk: ${assessment.rationale}` : `${reason}: ${error?.message}`}`,
  );
}

async function readTranscript(path) {
  let messages;
  try {
    // npm runs scripts in the package's folder, wherever it was called from.
    const bytes = await readFile(resolve(process.env.INIT_CWD ?? ".", path));
    messages = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw new Error(`Cannot read ${path} as UTF-8 JSON: ${error.message}`);
  }
  if (!Array.isArray(messages)) throw new Error(`${path} must hold an array of AI SDK model messages`);
  return messages;
}

/** An agent that reads its way through this library's actors and lanes. It is short, for the sake of local models. */
async function sampleTranscript() {
  const messages = [{ role: "user", content: "Explain how a run is canceled. Do not change any files." }];
  for (const folder of ["src/actors", "src/lanes"]) {
    for (const name of await readdir(new URL(`../${folder}`, import.meta.url))) {
      const path = `${folder}/${name}`;
      const call = { toolCallId: path, toolName: "read" };
      const value = await readFile(new URL(`../${path}`, import.meta.url), "utf8");
      messages.push(
        {
          role: "assistant",
          content: [
            { type: "text", text: `Reading ${path}.` },
            { type: "tool-call", ...call, input: { path } },
          ],
        },
        { role: "tool", content: [{ type: "tool-result", ...call, output: { type: "text", value } }] },
      );
    }
  }
  return messages;
}

const folder = await mkdtemp(join(tmpdir(), "hustle-demo-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
await main(folder).catch(fail);
