import { renameSync, statSync, utimesSync } from "node:fs";
import { assessment } from "hustle-runtime/testing";
import { expect, test, vi } from "vitest";
import { use } from "../support/evidence.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { LS, testSession } from "../support/rig.js";

const GREP = use("grep", { pattern: "curl" });

async function reasonAfter(call, change) {
  const root = tempFolder({ ".gitignore": "*.log\nold/", "old/a.sh": "curl", "b.sh": "make" });
  // A search remembers only files whose times have settled.
  await vi.waitUntil(() => Date.now() - statSync(`${root}/b.sh`).ctimeMs > 100);
  const script = ({ round }) => (round === 0 ? { calls: [call] } : (change(root), assessment()));
  const { session } = await testSession({ workspace: root, script });
  return (await session.reviewPermission(LS)).reason;
}

test.each([GREP, use("glob", { pattern: "*.sh" })])(
  "files that $toolName would not show may come and change",
  async (call) => {
    const files = { "new.log": "curl", "b.sh": "make all", "a.bin": "\0", ".env": "" };
    expect(await reasonAfter(call, (root) => writeFiles(root, files))).toBe("approved");
  },
);

test.each([
  [
    "a file with no match gains one, and keeps its size and time",
    (root) => {
      const { atime, mtime } = statSync(`${root}/b.sh`);
      utimesSync(`${writeFiles(root, { "b.sh": "curl" })}/b.sh`, atime, mtime);
    },
  ],
  ["an old file comes into view", (root) => renameSync(`${root}/old`, `${root}/new`)],
])("a search is stale when %s", async (_, change) => {
  expect(await reasonAfter(GREP, change)).toBe("stale");
});
