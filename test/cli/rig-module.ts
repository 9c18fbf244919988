import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { projectRoot, tempFolder } from "../support/files.js";

export const MAIN = join(projectRoot, "dist/cli/main.js");

/** A module whose model writes each prompt to prompts.log, and then answers as the source in `respond` does. */
export const rigSource = ({
  respond = "assessment()",
  store = 'sqliteStore("store.db")',
  more = "",
} = {}) => `
  import fs from "node:fs";
  import { defineRig, memoryStore, permissionReviewHustle, sqliteStore } from "hustle-runtime";
  import { assessment, scriptedModel } from "hustle-runtime/testing";
  const model = scriptedModel(async (call) => {
    fs.appendFileSync("prompts" + ".log", JSON.stringify(call.text) + "\\n");
    return ${respond};
  });
  export default defineRig({
    loops: [{ name: "assistant", model, contextWindow: 100_000 }],
    store: ${store},
    hustles: [permissionReviewHustle({ retry: "never" })],
    ${more}
  });`;

export function rigProject(source = rigSource(), files = {}) {
  const root = tempFolder({ "package.json": '{ "type": "module" }', "rig.js": source, ...files });
  mkdirSync(join(root, "node_modules"));
  symlinkSync(projectRoot, join(root, "node_modules/hustle-runtime"));
  return root;
}

export function promptsIn(root) {
  const log = join(root, "prompts.log");
  const lines = existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [];
  return lines.map((line) => JSON.parse(line));
}
