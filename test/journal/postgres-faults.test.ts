import { once } from "node:events";
import { connect, createServer } from "node:net";
import { postgresStore } from "hustle-runtime/postgres";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { boundedStore } from "../../dist/journal/bounded-store.js";
import { tempFolder } from "../support/files.js";
import { rejection } from "../support/rig.js";
import { closedAfterTest, freshDatabase, postgresServer, sql } from "../support/stores.js";
import { create, readAll, setDay, title } from "./support.js";

/** A way to the test server, on which `onData(chunk, link)` sees all traffic and may set `link.isSilent`. */
async function relayed(url, onData = () => {}) {
  const { host, port, user, password, database } = new pg.Client(url);
  const links = [];
  const relay = createServer((near) => {
    const far = host.startsWith("/") ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host);
    const link = { isSilent: false, near };
    links.push(link);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("error", () => {}).on("close", () => to.destroy());
      from.on("data", (chunk) => (onData(chunk, link), link.isSilent || to.write(chunk)));
    }
  });
  const folder = tempFolder();
  await once(relay.listen(`${folder}/.s.PGSQL.5432`), "listening");
  onTestFinished(() => {
    relay.close();
    for (const { near } of links) near.destroy();
  });
  const pool = new pg.Pool({
    host: folder,
    port: 5432,
    user,
    password,
    database,
    max: 3,
    idleTimeoutMillis: 0,
  });
  return { links, pool: pool.on("error", () => {}) };
}

function fakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
}

async function transaction(url, statement) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  await client.query(`BEGIN; ${statement}`);
  return () => client.query("COMMIT").then(() => client.end());
}

const openAll = (store, ...ids) => Promise.all(ids.map((id) => store.open(id, create)));
const appendTo = (store, { id, epoch }) => store.append(id, epoch, 0, [title(id)]);

describe.skipIf(!postgresServer)("on PostgreSQL", () => {
  test("two silent connections in the host's pool hold up no other session, and are replaced", async () => {
    let swallow;
    const { pool } = await relayed(await freshDatabase(), (_chunk, link) => {
      if (!swallow || link.isSilent) return;
      link.isSilent = true;
      swallow();
      swallow = undefined;
    });
    const store = postgresStore(pool);
    const [a, b, c] = await openAll(store, "a", "b", "c");
    fakeClock();
    const stuck = [];
    for (const head of [a, b]) {
      stuck.push(appendTo(store, head));
      await new Promise((resolve) => (swallow = resolve));
    }
    await vi.advanceTimersByTimeAsync(250);
    await appendTo(store, c);
    expect((await store.describe("a")).length).toBe(0);
    await vi.advanceTimersByTimeAsync(4000);
    await Promise.all(stuck);
    expect(await readAll(store, "a")).toEqual([title("a")]);
    expect(pool.idleCount).toBe(pool.totalCount);
  });

  test("a server that is read-only for a moment is waited for, but a replica is not", async () => {
    const url = await freshDatabase();
    const pool = new pg.Pool({ connectionString: url, max: 1 }).on("error", () => {});
    onTestFinished(() => pool.end());
    const store = postgresStore(pool);
    const [a] = await openAll(store, "a");
    // Only a new connection gets out of this, as after a failover.
    const demote = () => pool.query("SET default_transaction_read_only = on");
    await demote();
    await appendTo(store, a);
    expect(await readAll(store, "a")).toEqual([title("a")]);
    await demote();
    expect(await rejection(postgresStore(pool).open("b", create))).toMatchObject({ reason: "read_only" });
  });

  test("locked rows hold up neither their group nor the pool", async () => {
    const url = await freshDatabase();
    const store = postgresStore((await relayed(url)).pool);
    const [free, ...locked] = await openAll(store, "free", "1", "2", "3", "4", "5", "6", "7", "8");
    const release = await transaction(url, "SELECT FROM hustle_sessions WHERE id <> 'free' FOR UPDATE");
    const waiting = [
      ...locked.slice(0, 4).map((head) => appendTo(store, head)),
      store.open("5", create),
      store.open("6", { create: false }),
      store.delete("7"),
      store.delete("8"),
    ];
    await appendTo(store, free);
    await store.append("free", free.epoch, 1, [title("more")]);
    await store.append("1", locked[0].epoch, 0, []);
    await release();
    await Promise.all(waiting);
    expect((await store.list({ after: "" })).map(({ length }) => length)).toEqual([1, 1, 1, 1, 0, 0, 2]);
  });

  test("a session that is being appended to is not deleted as inactive", async () => {
    const url = await freshDatabase();
    const store = closedAfterTest(postgresStore(url));
    setDay(1);
    await openAll(store, "idle", "used");
    const inactiveSince = setDay(2);
    const commit = await transaction(
      url,
      `UPDATE hustle_sessions SET updated_at = '${inactiveSince}' WHERE id = 'used'`,
    );
    expect(await store.deleteInactive({ inactiveSince })).toEqual(["idle"]);
    await commit();
    expect(await store.deleteInactive({ inactiveSince })).toEqual([]);
  });

  test("a check of the epoch writes nothing", async () => {
    const url = await freshDatabase();
    const store = closedAfterTest(postgresStore(url));
    const [a] = await openAll(store, "a");
    const version = async () => (await sql(url, "SELECT xmin, xmax FROM hustle_sessions")).rows;
    const before = await version();
    await store.append("a", a.epoch, 0, []);
    expect(await version()).toEqual(before);
  });

  test("20 MiB cross a link of 300 KiB/s, once each way", async () => {
    let carried = 0;
    const { pool } = await relayed(await freshDatabase(), ({ length }) => {
      carried += length;
      if (vi.isFakeTimers()) vi.advanceTimersByTime(length / 300);
    });
    const store = boundedStore(postgresStore(pool), 30_000);
    const [a] = await openAll(store, "a");
    fakeClock();
    const text = "x".repeat(20 << 20);
    await store.append("a", a.epoch, 0, [title(text)]);
    expect((await store.read("a", 0))[0].text === text).toBe(true);
    expect(carried >> 20).toBe(40);
  });

  test("an append larger than any one string is stored", async () => {
    const store = closedAfterTest(postgresStore(await freshDatabase()));
    const [a] = await openAll(store, "a");
    const record = title("x".repeat(4 << 20));
    await store.append("a", a.epoch, 0, Array(130).fill(record));
    expect((await store.describe("a")).length).toBe(130);
    expect((await store.read("a", 129))[0].text === record.text).toBe(true);
  });
});
