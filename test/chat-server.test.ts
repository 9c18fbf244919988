/** Two processes of examples/chat-server.js on one PostgreSQL, driven by the client that `useChat` wraps. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { AbstractChat, DefaultChatTransport } from "ai";
import { assessment } from "hustle-runtime/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { serve } from "./strict/serve.js";
import { standIn } from "./strict/stand-in.js";
import { projectRoot } from "./support/files.js";
import { prose } from "./support/messages.js";
import { gate, SUMMARY } from "./support/rig.js";
import { freshDatabase, postgresServer } from "./support/stores.js";

const textOf = ({ content, parts = content }) =>
  typeof parts === "string" ? parts : parts.map(({ text = "" }) => text).join("");
const transcript = (messages) => messages.map(textOf).filter(Boolean);
const eventually = (check) => vi.waitFor(check, { timeout: 60_000 });

/** Each reply names every prompt that the model was sent, so a mixed history shows. */
async function startModel() {
  const gates = new Map();
  async function script({ prompt, tools = [], text }) {
    if (tools.some(({ name }) => name === "answer")) {
      return assessment(
        text.includes("risky") ? { recommendation: "ask", rationale: "It reaches everyone." } : {},
      );
    }
    if (text.includes("You name conversations")) return "A chat";
    const prompts = prompt.filter(({ role }) => role === "user").map(textOf);
    const last = prompts.at(-1);
    if (!/^(<\w+>|mail )/.test(last) || tools.length === 0) return SUMMARY;
    const held = gates.get(last);
    gates.delete(last);
    await held?.pass();
    if (prompt.at(-1).role === "tool") return "Done";
    if (last.startsWith("mail ")) {
      return { calls: [{ toolName: "send_mail", input: { text: last.slice(5) } }] };
    }
    return `Re ${prompts.map((each) => /^<(\w+)>/.exec(each)?.[1] ?? "_").join("")}`;
  }
  const origin = await serve(standIn("openai-chat", { script }));
  return { origin, hold: (prompt) => gates.set(prompt, gate()).get(prompt) };
}

async function startServer(env, args, lines = []) {
  const child = spawn(process.execPath, ["examples/chat-server.js", ...args], { cwd: projectRoot, env });
  const stopped = once(child, "close");
  const stop = () => (child.kill(), stopped);
  onTestFinished(stop);
  createInterface(child.stderr).on("line", (line) => lines.push(line));
  const port = await new Promise((resolve, reject) => {
    void stopped.then(() => reject(new Error(lines.join("\n"))));
    createInterface(child.stdout).on("line", (line) => {
      if (line.startsWith("Listening")) resolve(line.split(" ").at(-1));
      else if (!line.startsWith("Model")) lines.push(line);
    });
  });
  return { api: `http://127.0.0.1:${port}/api/chat`, stop };
}

/** One browser tab. Its requests go to each server in turn, unless `next` names one. */
class Tab extends AbstractChat {
  constructor(id, servers, messages = []) {
    const state = {
      status: "ready",
      messages: structuredClone(messages),
      snapshot: structuredClone,
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      popMessage: () => state.messages.pop(),
      replaceMessage: (index, message) => (state.messages[index] = structuredClone(message)),
    };
    const log = { data: [], requests: [], next: 0 };
    const transport = new DefaultChatTransport({
      headers: { "x-user": "me", connection: "close" },
      fetch(_, init) {
        log.requests.push(init.body);
        return fetch(servers[log.next++ % servers.length].api, init);
      },
    });
    super({ id, state, transport, onData: ({ type, data }) => log.data.push([type, data]) });
    this.log = log;
  }

  say = (text, messageId?) => this.sendMessage({ text, messageId });

  async answer(approved) {
    const { approval } = this.lastMessage.parts.find(({ state }) => state === "approval-requested");
    await this.addToolApprovalResponse({ id: approval.id, approved });
    return approval;
  }
}

const post = ({ api }, body, user = "me") =>
  fetch(api, { method: "POST", body, headers: { ...(user && { "x-user": user }), connection: "close" } });
const read = async ({ api }, id) =>
  (await fetch(`${api}?id=${id}`, { headers: { "x-user": "me", connection: "close" } })).json();

test.skipIf(!postgresServer)(
  "two servers mix no prompts, run no tool twice and lose no message",
  async () => {
    const env = { ...process.env, DATABASE_URL: await freshDatabase(), PORT: "0" };
    const model = await startModel();
    const printed = [];
    const args = ["--base-url", `${model.origin}/v1`, "--model", "m", "--context-window", "16000"];
    const servers = await Promise.all([startServer(env, args, printed), startServer(env, args, printed)]);
    async function expectStored(tab, expected) {
      expect([tab.error, transcript(tab.messages)]).toEqual([undefined, expected]);
      expect(transcript((await read(servers[0], tab.id)).history)).toEqual(expected);
    }

    // Turns alternate between the servers, and so do an edit and a regeneration.
    const tab = new Tab("turns", servers);
    for (const text of ["<a>", "<b>", "<c>"]) await tab.say(text);
    await expectStored(tab, ["<a>", "Re a", "<b>", "Re ab", "<c>", "Re abc"]);
    await tab.say("<d>", tab.messages[2].id);
    await tab.regenerate();
    await expectStored(tab, ["<a>", "Re a", "<d>", "Re ad"]);
    await eventually(async () => expect((await read(servers[1], "turns")).title).toBe("A chat"));

    // An old request that comes again undoes nothing.
    for (const server of servers) expect((await post(server, tab.log.requests[1])).status).toBe(409);
    await expectStored(tab, ["<a>", "Re a", "<d>", "Re ad"]);

    // A stopped request keeps its prompt, and its late reply goes nowhere.
    const slow = model.hold("<e>");
    const stopped = tab.say("<e>");
    await slow.reached;
    await Promise.all([tab.stop(), stopped]);
    await tab.say("<f>");
    slow.open();
    await expectStored(tab, ["<a>", "Re a", "<d>", "Re ad", "<e>", "<f>", "Re adef"]);
    expect(tab.log.data).toContainEqual(["data-title", "A chat"]);

    // A second tab edits the prompt that the first is waiting on: on the same server, and then on the other.
    for (const next of [0, 1]) {
      const first = new Tab(`overlap-${next}`, servers);
      const held = model.hold("mail overtaken");
      const waiting = first.say("mail overtaken");
      await held.reached;
      const second = new Tab(first.id, servers, first.messages.slice(0, 1));
      second.log.next = next;
      await second.say("<g>", second.messages[0].id);
      held.open();
      await waiting;
      expect(first.error?.message).toMatch(next === 0 ? /newer call/ : /restored elsewhere/);
      await expectStored(second, ["<g>", "Re g"]);
    }

    // A request whose tool needs no approval comes twice: while it is under way, and after it.
    const mailer = new Tab("repeat", servers);
    const held = model.hold("mail once");
    const sending = mailer.say("mail once");
    await held.reached;
    const repeat = () =>
      Promise.all(servers.map(async (each) => (await post(each, mailer.log.requests[0])).status));
    expect(await repeat()).toEqual([409, 409]);
    held.open();
    await sending;
    expect(await repeat()).toEqual([409, 409]);
    await expectStored(mailer, ["mail once", "Done"]);

    // An approval comes with its reason, and is sent to both servers at once, twice over. A refusal runs nothing.
    const asker = new Tab("approval", servers);
    await asker.say("mail risky");
    expect((await asker.answer(true)).requestReason).toContain("It reaches everyone.");
    const twins = [0, 1, 2, 3].map((next) => {
      const twin = new Tab(asker.id, servers, asker.messages);
      twin.log.next = next;
      return twin;
    });
    await Promise.all(twins.map((twin) => twin.sendMessage()));
    expect(twins.filter(({ error }) => !error).length).toBeLessThanOrEqual(1);
    for (const [approved, text] of [
      [true, "mail risky, approved"],
      [false, "mail risky, refused"],
    ]) {
      const one = new Tab(text, servers);
      await one.say(text);
      await one.answer(approved);
      await one.sendMessage();
      if (approved) {
        expect(await (await post(servers[0], one.log.requests[1])).text()).toContain("has been used");
      }
      await expectStored(one, [text, "Done"]);
    }

    // The client is told when a compaction begins and ends, and how full the window is.
    const long = new Tab("long", servers);
    for (const label of "abcdefgh") await long.say(`<${label}> ${prose(9000)}`);
    expect(long.error).toBeUndefined();
    const told = (name) => long.log.data.filter(([type]) => type === `data-${name}`).map(([, data]) => data);
    expect(told("compacting").slice(0, 2)).toEqual([true, false]);
    expect(Math.min(...told("fill"))).toBeGreaterThan(0);
    expect(Math.max(...told("fill"))).toBeLessThan(1);
    await expectStored(long, transcript(long.messages));

    const [request] = tab.log.requests;
    const refused = [post(servers[0], request, "you"), post(servers[0], request, ""), post(servers[0], "{")];
    expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([404, 400, 400]);

    for (const { stop } of servers) expect(await stop()).toEqual([0, null]);
    const raced = printed.filter((line) => line === 'Mail: "risky"');
    expect(raced.length).toBeLessThanOrEqual(1);
    expect(printed.filter((line) => !raced.includes(line)).sort()).toEqual([
      'Mail: "once"',
      'Mail: "risky, approved"',
    ]);
  },
);

test.skipIf(!postgresServer)("with the stand-in model, it asks before it sends a mail", async () => {
  const env = { ...process.env, DATABASE_URL: await freshDatabase(), PORT: "0" };
  const tab = new Tab("first", [await startServer(env, [])]);
  await tab.say("mail Hello");
  expect((await tab.answer(true)).requestReason).toContain("No rule says that send_mail is harmless");
  await tab.sendMessage();
  expect(transcript(tab.messages)).toEqual(["mail Hello", "Result: Sent"]);
});
