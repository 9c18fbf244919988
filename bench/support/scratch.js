import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FILE_BYTES, text } from "./workload.js";

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "hustle-bench-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder with the two files that the fake model asks for. */
export function scratchFolder() {
  const folder = mkdtempSync(join(scratch, "folder-"));
  for (const name of ["build.sh", "Makefile"]) writeFileSync(join(folder, name), text(FILE_BYTES));
  return folder;
}
