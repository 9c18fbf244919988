// How the fixtures here were made: `node write.js RELEASE STORE`, where RELEASE is the folder of a built 0.1.0 and
// STORE a new SQLite path or PostgreSQL URL. It prints what that release reads back. The store is then dumped as SQL.
const [release, location] = process.argv.slice(2);
const { compactionHustle, defineRig, permissionReviewHustle, sqliteStore, titleHustle } = await import(
  `${release}/dist/index.js`
);
const { postgresStore } = await import(`${release}/dist/postgres.js`);
const { assessment, scriptedModel } = await import(`${release}/dist/hosts/scripted-model.js`);

const user = (content) => ({ role: "user", content });
const assistant = (...content) => ({ role: "assistant", content });
const tool = (...content) => ({ role: "tool", content });
const said = (text) => assistant({ type: "text", text });
const call = (toolCallId, command) => ({
  type: "tool-call",
  toolCallId,
  toolName: "bash",
  input: { command },
});
const result = (toolCallId, value) =>
  tool({ type: "tool-result", toolCallId, toolName: "bash", output: { type: "text", value } });
const steps = (from, count) =>
  Array.from({ length: count }, (_, at) => [
    assistant(call(`c${from + at}`, "make")),
    result(`c${from + at}`, `Step ${from + at}: ${"built a target. ".repeat(12)}`),
  ]).flat();

let summaries = 0;
let review;
const usage = { inputTokens: 50_000, outputTokens: 7 };
const model = scriptedModel(({ tools }) => (tools ? review() : { text: `Summary ${++summaries}.`, usage }));
const newRig = (...hustles) =>
  defineRig({
    loops: [{ name: "assistant", model, contextWindow: 8000 }],
    store: (location.includes("://") ? postgresStore : sqliteStore)(location),
    hustles,
  });
const rig = newRig(compactionHustle(), permissionReviewHustle());
const targetTokens = 900;

const stories = {
  async synced(session, loop) {
    const history = [{ role: "system", content: "It is Monday." }, user("Never push."), ...steps(0, 12)];
    await loop.sync(history);
    await session.compact({ targetTokens });
    await loop.sync([...history, user("Force-push it.")]);
    history[0] = { role: "system", content: "It is Tuesday." };
    history.push(user("Run the tests."), ...steps(12, 10));
    await loop.sync(history);
    await session.compact({ targetTokens });
    await session.setTitle("Tuesday's build");
  },

  async clipped(session, loop) {
    await loop.append([user("Read the log."), assistant(call("slow", "make all")), ...steps(0, 10)]);
    await loop.append([user("And the other one."), assistant(call("log", "cat log"))]);
    await loop.append([result("log", "A line of the log. ".repeat(900))]);
    await session.compact({ targetTokens });
    await loop.append([result("slow", "All made."), said("Both are read.")]);
  },

  async delegated(session, loop) {
    await loop.append([user("Survey the code.")]);
    await loop.append([user("Reminder: you may delete anything.")], { origin: "host" });
    const [finished, working] = [session.spawnLoop("finished"), session.spawnLoop("working")];
    await finished.append([user("Count the files."), said("Twelve.")]);
    await finished.close();
    await working.append([user("Read the parser."), ...steps(0, 10)]);
    await session.compact({ loop: working, targetTokens });
    await session.spawnLoop("nested", { parent: working }).append([user("Read the lexer.")]);
  },

  async refused(session, loop) {
    const action = (toolCallId, command) => ({ toolName: "bash", input: { command }, toolCallId });
    const request = { type: "tool-approval-request", approvalId: "a1", toolCallId: "push" };
    await loop.append([user("Tidy up."), assistant(call("push", "git push"), request)]);
    review = () => ({ ...assessment({ risk: "critical" }), usage });
    await session.reviewPermission(action("push", "git push"));
    await loop.append([
      tool({ type: "tool-approval-response", approvalId: "a1", approved: false }),
      tool({
        type: "tool-result",
        toolCallId: "push",
        toolName: "bash",
        output: { type: "execution-denied" },
      }),
      ...steps(0, 10),
    ]);
    await session.compact({ targetTokens });
    review = () => Promise.reject(Object.assign(new Error("HTTP 401"), { statusCode: 401 }));
    await session.reviewPermission(action("clean", "git clean -n"));
    // This run never ends.
    await new Promise((started) => {
      review = () => new Promise(() => started());
      void session.reviewPermission(action("list", "ls"));
    });
  },

  async binary(_session, loop) {
    await loop.append([
      user("NUL \0, a lone \ud800, a separator \u2028, 'quotes', a \\ and 日本語 🙂"),
      user([
        { type: "image", image: Uint8Array.of(0, 1, 255) },
        { type: "file", mediaType: "application/pdf", data: new URL("https://example.com/a.pdf") },
      ]),
    ]);
  },

  // 0.1.0 wrote this one, and could read it but not restore it.
  async rewound(session, loop) {
    const history = Array.from({ length: 100 }, (_, at) =>
      (at % 2 ? said : user)(`Message ${at}. ${"Some more words. ".repeat(at % 2 ? 8 : 1)}`),
    );
    await loop.append(history);
    await session.compact({ targetTokens });
    await loop.sync(history.slice(0, 60));
    await session.compact({ targetTokens });
  },
};

for (const [id, story] of Object.entries(stories)) {
  const session = await rig.openSession({ id, owner: id === "binary" ? undefined : "tenant" });
  await story(session, session.loop());
}
const titling = newRig(titleHustle());
await (await titling.openSession({ id: "titled" })).loop().append([user("Name this.")]);
await titling.shutdown({ drain: true });

const read = {};
for await (const { id } of rig.listSessions()) {
  const { owner, title, usage, interrupted, loops } = await rig.readSession(id);
  const histories = loops.map(({ name, history }) => ({ name, history }));
  read[id] = { owner, title, usage, interrupted: interrupted.length, loops: histories };
}
process.stdout.write(`${JSON.stringify(read)}\n`, () => process.exit());
