import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { projectRoot } from "./files.js";

/** Makes installed packages visible from `folder`: by default all of them, and this one too. */
export function linkPackages(folder, names?) {
  const link = (target, name) => {
    mkdirSync(dirname(join(folder, "node_modules", name)), { recursive: true });
    symlinkSync(target, join(folder, "node_modules", name));
  };
  const installed = join(projectRoot, "node_modules");
  for (const name of names ?? readdirSync(installed)) link(join(installed, name), name);
  if (!names) link(projectRoot, "hustle-runtime");
  return folder;
}

/** A module with an evidence tool that answers with the value of `expression`. */
export const toolModule = (expression) => `
  import { defineEvidenceTool } from "hustle-runtime/tools";
  import { z } from "zod";
  export const own = defineEvidenceTool({
    module: import.meta.url, name: "own", description: "A test.", input: z.object({}), prepare: () => [], run: () => ${expression},
  });`;
