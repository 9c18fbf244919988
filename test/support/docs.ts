import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { projectRoot } from "./files.js";

const manual = readdirSync(join(projectRoot, "docs")).filter((name) => name.endsWith(".md"));
export const pages = ["README.md", ...manual.map((name) => `docs/${name}`)];

/** A page's programs, each with a file name and the output that its "prints:" comments promise. */
export function codeBlocks(page) {
  const fences = readFileSync(join(projectRoot, page), "utf8").matchAll(/^```([jt]s)\n([^]*?)^```/gm);
  return [...fences].map(([, language, code], at) => ({
    file: /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? `${basename(page, ".md")}-${at + 1}.${language}`,
    code,
    prints: [...code.matchAll(/\/\/ prints: (.*\n)/g)].map(([, line]) => line).join(""),
  }));
}
