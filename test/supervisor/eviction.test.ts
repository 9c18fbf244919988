/** The garbage collector decides when a session leaves memory, so each case runs in a process that can call it. */
import { expect, test } from "vitest";
import { script } from "../support/files.js";

async function outcome(options, body) {
  const { code, stdout, stderr } = await script(
    `
    import { defineRig, memoryStore, permissionReviewHustle, titleHustle } from "hustle-runtime";
    import { assessment, scriptedModel } from "hustle-runtime/testing";
    const log = [];
    let respond = () => "A title";
    let onClose = ({ sessionId }) => log.push("closed " + sessionId);
    const model = scriptedModel((call) => respond(call), { record: false });
    const loops = [{ name: "a", model, contextWindow: 9000, onClose: (loop) => onClose(loop) }];
    const rig = defineRig({ loops, store: memoryStore(), ${options} });
    const turn = () => new Promise((resolve) => setTimeout(resolve));
    /** Collects, and leaves the finalizers to come. */
    const collectOnly = () => turn().then(() => gc());
    const collect = () => collectOnly().then(turn).then(turn);
    const request = async (id, text = "Hello") => {
      const loop = (await rig.openSession({ id })).loop();
      await loop.append([{ role: "user", content: text }]);
      return loop.messages.length;
    };
    ${body}
    await rig.shutdown();
    console.log(JSON.stringify(log));`,
    {
      env: { ...process.env, NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(EXPOSE_GC)}` },
    },
  );
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

const EXPOSE_GC = `import v8 from "node:v8"; import vm from "node:vm";
  v8.setFlagsFromString("--expose-gc"); globalThis.gc = vm.runInNewContext("gc");`;

test("sessions with no handle leave memory, but for those opened last, and come back whole", async () => {
  const log = await outcome(
    "idleSessions: 1",
    `for (const id of "abc") await request(id);
    await collect();
    log.sort();
    log.push(await request("c"), await request("a"));`,
  );
  expect(log.slice(0, 2)).toEqual(["closed a", "closed b"]);
  expect(log.slice(2).sort()).toEqual([2, 2, "closed a", "closed c"]);
});

test("a kept loop keeps its session, with its listeners and its model", async () => {
  const log = await outcome(
    "idleSessions: 0, hustles: [titleHustle()]",
    `const loop = await rig.openSession({ id: "s" }).then((session) => {
      session.on("title", ({ title }) => log.push(title));
      session.loop().setModel(scriptedModel("From its own model"));
      return session.loop();
    });
    await collect();
    await loop.append([{ role: "user", content: "Hello" }]);
    await collect();
    log.push(await request("s"), loop.messages.length);`,
  );
  expect(log).toEqual(["From its own model", 2, 2, "closed s"]);
});

test("a session whose title is being written stays until that is stored", async () => {
  const log = await outcome(
    "idleSessions: 0, hustles: [titleHustle()]",
    `let answer;
    respond = () => new Promise((resolve) => (answer = resolve));
    await request("s");
    await collect();
    log.push("still there");
    answer("A title");
    answer = undefined;
    await collect();
    log.push((await rig.readSession("s")).title);`,
  );
  expect(log).toEqual(["still there", "closed s", "A title"]);
});

test("onClose of a collected session comes once, before its id opens again or the rig has stopped", async () => {
  const log = await outcome(
    "idleSessions: 0",
    `rig.on("fault", ({ sessionId, reason }) => log.push(reason + " " + sessionId));
    await request("s");
    await collectOnly();
    log.push(await request("s"));
    onClose = () => Promise.reject(new Error("no"));
    await collectOnly();
    await rig.shutdown();
    log.push("stopped");
    await collect();`,
  );
  expect(log).toEqual(["closed s", 2, "hook s", "stopped"]);
});
