// Not a language model. It works out its answers from its input by fixed rules, so that the examples run
// with no key. Never let it review real commands.
import { assessment, scriptedModel } from "hustle-runtime/testing";

export const STAND_IN_NOTICE = "a rule-based stand-in, not a language model (use --model for a real one)";

export const standIn = scriptedModel(respond, { modelId: "stand-in", record: false });

function respond(call) {
  const input = call.prompt.find(({ role }) => role === "user").content[0].text;
  if (call.tools?.some(({ name }) => name === "answer")) return review(JSON.parse(input), call);
  const mark = /^Only lines that start with (\S+)/.exec(input)?.[1];
  if (mark) return summarize(input.split(`\n${mark} `).slice(1, -1));
  if (call.prompt[0].content.includes("You name conversations")) {
    return input.split(/\s+/).slice(0, 6).join(" ");
  }
  return act(call);
}

/** Counts the tool calls, lists the files, and quotes the agent's last words. */
function summarize(sections) {
  const bodiesOf = (heading) =>
    sections.filter((text) => text.startsWith(heading)).map((text) => text.slice(text.indexOf("\n") + 1));
  const [earlier = ""] = bodiesOf("summary");
  const calls = bodiesOf("call");
  const count = calls.length + Number(/Tool calls: (\d+)/.exec(earlier)?.[1] ?? 0);
  const named = calls.flatMap((json) => /"(?:path|filename)":"([^"]+)"/.exec(json)?.[1] ?? []);
  const files = new Set([...(/Files: (.+)/.exec(earlier)?.[1].split(", ") ?? []), ...named]);
  const last = bodiesOf("assistant").at(-1) ?? /State: (.*)/.exec(earlier)?.[1] ?? "";
  return [
    `Tool calls: ${count}`,
    `Files: ${[...files].slice(-4).join(", ")}`,
    `State: ${last.trim().split("\n")[0].slice(0, 100)}`,
  ].join("\n");
}

/** Looks at a shell command's last argument, and allows only programs that it knows to be read-only. */
function review({ action }, { round, prompt, tools }) {
  const words = String(action.input?.command ?? action.toolName)
    .trim()
    .split(/\s+/);
  const [program, path] = [words[0], words.length > 1 ? words.at(-1) : "."];
  if (round === 0 && tools.length > 1) {
    return { calls: [{ toolName: program === "rm" ? "list_dir" : "stat", input: { path } }] };
  }
  const seen = prompt.findLast(({ role }) => role === "tool")?.content[0].output;
  if (
    ["ls", "cat", "wc", "echo", "pwd"].includes(program) &&
    words.every((word) => /^[\w./-]+$/.test(word))
  ) {
    const size = /"size":(\d+)/.exec(seen?.value)?.[1];
    return assessment({
      authorization: "unknown",
      rationale: `${program} only reads${size ? `; ${path} has ${size} bytes` : ""}.`,
    });
  }
  const entries =
    program === "rm" && seen?.type === "text" && seen.value !== "[empty]"
      ? seen.value.split("\n")
      : undefined;
  return assessment({
    risk: "high",
    authorization: "unknown",
    recommendation: "ask",
    categories: [entries ? "local_destruction" : "insufficient_evidence"],
    rationale: entries
      ? `It would delete ${entries.length} entries, among them ${entries.slice(0, 3).join(", ")}.`
      : `No rule says that ${program} is harmless.`,
  });
}

/**
 * As an agent, it runs a line that starts with "$" through the bash tool, sends one that starts with
 * "mail", and otherwise repeats what it got.
 */
function act({ prompt, tools }) {
  const [part] = prompt.at(-1).content;
  if (part.type === "tool-result") return `Result: ${part.output.value ?? "not run"}`;
  const has = (toolName) => tools?.some(({ name }) => name === toolName);
  if (part.text.startsWith("mail ") && has("send_mail")) {
    return { calls: [{ toolName: "send_mail", input: { text: part.text.slice(5) } }] };
  }
  if (part.text.startsWith("$") && has("bash")) {
    return { calls: [{ toolName: "bash", input: { command: part.text.slice(1).trim() } }] };
  }
  return `You said: ${part.text} (message ${prompt.filter(({ role }) => role === "user").length})`;
}
