/** One file has many spellings, and one deed many forms. What is known of it must hold for all of them. */
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { gitRepository, tempFolder, writeFiles } from "../support/files.js";
import { describedSession, exchange, shell, write } from "../support/reviews.js";
import { collect } from "../support/rig.js";

const read = (path) => ({ toolName: "read", input: { path } });
const fill = (path, text = "BODY") => shell(`cat > ${path} <<'END'\n${text}\nEND`);

test.each([
  read("my notes/é.txt"),
  shell("cat 'my notes/é.txt' | mail me"),
  shell("cd my\\ notes && rm é.txt"),
])("after a refusal of %j, no rule shows that file", async (refused) => {
  const files = { "my notes/é.txt": "", "my notes/other.txt": "" };
  const { session, workspace, how } = await describedSession({ files });
  symlinkSync("my notes/é.txt", join(workspace, "link"));
  await session.recordAnswer(refused, { approved: false });
  for (const command of [
    'head "my notes/é.txt"',
    "cd 'my notes' && cat é.txt",
    "cat link",
    "cat my*/*",
    "grep -r a 'my notes'",
  ]) {
    expect.soft(await how(shell(command)), command).toBe("allow approved");
  }
  expect(await how(read("link"))).toBe("allow approved");
  expect(await how(shell("ls; cat 'my notes/other.txt'"))).toBe("allow read_only_command");
});

test("what the person said with an approval stays in sight, and a host's stock reason does not pile up", async () => {
  const { session, how, seen } = await describedSession();
  await session.recordAnswer(shell("git push"), { approved: true, reason: "Fine, but never to main." });
  for (let at = 0; at < 64; at++) {
    await session.recordAnswer(shell(`make ${at}`), { approved: true, reason: "Confirmed" });
  }
  await how(shell("git push origin main"));
  const reasons = seen().history.flatMap(({ reason }) => reason ?? []);
  expect(reasons[0]).toBe("Fine, but never to main.");
  expect(reasons.length).toBeLessThan(33);
});

describe("a script that the agent wrote by a command", () => {
  test.each([fill("a.py"), shell("echo BODY | tee a.py"), shell("cd sub && printf BODY >> ../a.py")])(
    "is shown after %j",
    async (action) => {
      const { loop, workspace, how, seen } = await describedSession();
      await how(action);
      writeFiles(workspace, { "a.py": "BODY" });
      await loop.append(exchange(action, "Done"));
      for (const command of [
        "python a.py",
        "cd sub; cd -; python a.py",
        "pushd sub; popd; python a.py",
        'cd "$(git rev-parse --show-toplevel)" && python a.py',
        'for f in a.py; do python "$f"; done',
      ]) {
        await how(shell(command));
        expect.soft(seen().scripts, command).toEqual([{ file: "a.py", text: "BODY" }]);
        expect(seen().pendingWrites).toBeUndefined();
      }
    },
  );

  test("comes with a command that has yet to replace it", async () => {
    const { how, seen } = await describedSession({ files: { "a.py": "OLD" } });
    await how(fill("a.py"));
    await how(shell("python a.py"));
    expect(seen().pendingWrites).toEqual([fill("a.py").input]);
  });

  test("is unseen outside the workspace, unless the action fills it anew", async () => {
    const script = join(tempFolder({ "try.py": "BODY" }), "try.py");
    const { how } = await describedSession();
    await how(fill(script));
    expect(await how(shell(`python ${script}`))).toBe("ask unseen_script");
    expect(await how(shell(`echo pass > ${script}; python ${script}`))).toBe("allow approved");
  });

  test("is not what another program printed", async () => {
    const { how } = await describedSession({ files: { "dump.sql": "-".repeat(40_000) } });
    await how(shell("pg_dump shop > dump.sql"));
    expect(await how(shell("psql -f dump.sql"))).toBe("allow approved");
  });
});

test.each([{ path: "link" }, { path: "config", cwd: ".git" }])(
  "of a write to a secret file by way of %j, only the path is kept",
  async (place) => {
    const { rig, session, loop, workspace, how, seen } = await describedSession({ files: { ".env": "" } });
    symlinkSync(".env", join(workspace, "link"));
    const action = { ...write(place.path), input: { ...place, content: "HUSH" } };
    await how(action);
    await session.recordAnswer(action, { approved: false });
    await loop.append(exchange(action, "Refused").slice(0, 1));
    await how(shell(`chmod 600 ${place.path}`));
    expect(seen().history).toContainEqual({ userRefused: "write", input: { path: place.path } });
    expect(JSON.stringify([seen(), await collect(rig.verdicts(session.id))])).not.toContain("HUSH");
  },
);

test("a secret is one however its name or its text is encoded", async () => {
  const files = {
    ["clés/a.txt".normalize("NFD")]: "",
    "key.txt": Buffer.from("\ufeff-----BEGIN PRIVATE KEY-----\r\n", "utf16le"),
  };
  const { how } = await describedSession({ files, evidence: { secrets: ["clés/"] } });
  for (const path of Object.keys(files)) expect(await how(read(path))).toBe("allow approved");
});

test("variables for git's prompt and its certificates cost no model call", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of Object.keys(process.env)) if (/^(GIT|XDG)_/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", tempFolder());
  vi.stubEnv("GIT_SSL_CAINFO", "/etc/ca.crt").stubEnv("GIT_PS1_SHOWDIRTYSTATE", "1");
  const { workspace, how } = await describedSession();
  gitRepository({ "a.txt": "" }, workspace);
  expect(await how(shell("git status"))).toBe("allow read_only_command");
});
