import { cpSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { git, projectRoot, run } from "../support/files.js";

/** Resolves to what a program printed, or throws with all that it said. */
export async function succeed(file, args, options?) {
  const { code, stdout, stderr } = await run(file, args, options);
  if (code !== 0) throw new Error(`${file} ${args.join(" ")} ended with ${code}\n${stdout}${stderr}`);
  return stdout;
}

/** What a clone would hold if the working tree were committed. */
export function copyCheckout(folder) {
  const files = git(projectRoot, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter((file) => file && existsSync(join(projectRoot, file)))) {
    cpSync(join(projectRoot, file), join(folder, file));
  }
  return folder;
}

/** Packs a copy of the checkout as a release is packed. The checkout's own dist/ may be in use. */
export async function pack(cwd) {
  symlinkSync(join(projectRoot, "node_modules"), join(cwd, "node_modules"));
  const printed = await succeed("npm", ["pack", "--silent"], { cwd });
  return join(cwd, printed.trim().split("\n").at(-1));
}
