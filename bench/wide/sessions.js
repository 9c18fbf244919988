import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { ACTION, oneTurn, USER_MESSAGE } from "../support/workload.js";
import { openSession, stores } from "./rigs.js";

const COMMAND = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const overMessages = (name, prepare, size = 5000) => ({ name, size, unit: "messages", prepare });
const overRuns = (name, prepare) => ({ name, size: 1000, unit: "runs", prepare });

async function filled(history, options, write = "append") {
  const opened = await openSession(options);
  await opened.loop[write](history);
  return opened;
}

async function withRuns(count, options) {
  const opened = await filled([USER_MESSAGE], options);
  const reviewFifty = () => Array.from({ length: 50 }, () => opened.session.reviewPermission(ACTION));
  for (let done = 0; done < count; done += 50) await Promise.all(reviewFifty());
  return opened;
}

const storeCases = (messages, kind, newStore) => [
  overMessages(`append at once, ${kind}`, async (count) => {
    const [{ loop }, history] = [await openSession(newStore()), messages(count)];
    return () => loop.append(history);
  }),
  overMessages(
    `append one by one, ${kind}`,
    async (count) => {
      const [{ loop }, history] = [await openSession(newStore()), messages(count)];
      return async () => {
        for (const message of history) await Promise.all([loop.append([message]), oneTurn()]);
      };
    },
    500,
  ),
  overMessages(`compact, ${kind}`, async (count) => {
    const { session } = await filled(messages(count), newStore());
    return async () => assert.equal((await session.compact()).status, "compacted");
  }),
  overMessages(`restore, ${kind}`, async (count) => {
    const { store } = newStore();
    const { id } = (await filled(messages(count), { store })).session;
    return async () => assert.equal((await openSession({ store, id })).loop.messages.length, count);
  }),
  overRuns(`audit, ${kind}`, async (count) => {
    const { rig, session } = await withRuns(count, newStore());
    return async () => {
      let records = 0;
      for await (const _ of rig.audit(session.id)) records++;
      assert.equal(records, count * 2);
    };
  }),
];

const commandCase = (kind, newStore) =>
  overRuns(`hustle audit, ${kind}`, async (count) => {
    const { store, location } = newStore();
    const args = [COMMAND, "audit", location, (await withRuns(count, { store })).session.id];
    return async () => {
      const { stdout } = await promisify(execFile)(process.execPath, args, { maxBuffer: Infinity });
      assert.equal(stdout.match(/completed/g).length, count);
    };
  });

export const sessionCases = (messages) => [
  ...Object.entries(stores).flatMap(([kind, newStore]) => [
    ...storeCases(messages, kind, newStore),
    ...(kind === "memory" ? [] : [commandCase(kind, newStore)]),
  ]),
  overMessages("sync, all new", async (count) => {
    const [{ loop }, history] = [await openSession(), messages(count)];
    return () => loop.sync(history);
  }),
  overMessages("sync, one new", async (count) => {
    const { loop } = await filled(messages(count), {}, "sync");
    const history = [...messages(count), USER_MESSAGE];
    return () => loop.sync(history);
  }),
  overMessages("context, nothing due", async (count) => {
    const { loop } = await filled(messages(count), { contextWindow: 1e9 });
    await loop.context();
    return async () => assert.equal((await loop.context()).length, count);
  }),
  overMessages("append and context at each message", async (count) => {
    const [{ loop }, history] = [await openSession({ contextWindow: 32_000 }), messages(count)];
    return async () => {
      for (const message of history) await Promise.all([loop.append([message]), loop.context(), oneTurn()]);
    };
  }),
  overMessages("reviewPermission", async (count) => {
    const { session } = await filled(messages(count));
    return async () => assert.equal((await session.reviewPermission(ACTION)).decision, "allow");
  }),
];
