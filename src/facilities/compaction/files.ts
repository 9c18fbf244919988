/** The files that summarized calls read and changed. Code lists them, so no summarizer can drop or misspell one. */
import type { Files } from "../../conversation/records.js";
import { isObject } from "../../support/data.js";
import { estimateText } from "../../transcript/tokens.js";
import type { Done } from "./done.js";

/** A path's quotes and comma. */
const PATH_TOKENS = 3;

/** `review.tools`, of which only the tools that read or write a path matter here. */
export type DescribedTools = Readonly<Record<string, unknown>>;

export function fileToolsOf(tools: DescribedTools): string[] {
  return Object.entries(tools).flatMap(([name, tool]) =>
    isObject(tool) && (tool.reads ?? tool.writes) ? [name] : [],
  );
}

/** Oldest first. Changed files get their room first, and then the latest do. */
export function listFiles(
  earlier: Files | undefined,
  done: readonly Done[],
  tools: DescribedTools,
  room: number,
): { files: Files | undefined; tokens: number } {
  const newestFirst = (before: readonly string[] = [], use: "reads" | "writes") =>
    new Set([...before, ...done.flatMap((call) => pathsOf(call, tools[call.toolName], use))].reverse());
  const changed = newestFirst(earlier?.changed, "writes");
  const read = [...newestFirst(earlier?.read, "reads")].filter((path) => !changed.has(path));

  let tokens = 0;
  let isPartial = earlier?.isPartial;
  const hasRoom = (path: string) => {
    const size = estimateText(path) + PATH_TOKENS;
    const fits = tokens + size <= room;
    if (fits) tokens += size;
    else isPartial = true;
    return fits;
  };
  const files = { changed: [...changed].filter(hasRoom).reverse(), read: read.filter(hasRoom).reverse() };
  return { files: tokens > 0 ? { ...files, ...(isPartial && { isPartial }) } : undefined, tokens };
}

function pathsOf({ input }: Done, description: unknown, use: "reads" | "writes"): string[] {
  const argument = isObject(description) ? description[use] : undefined;
  if (typeof argument !== "string" || !isObject(input)) return [];
  return [input[argument]].flat().filter((path): path is string => typeof path === "string" && path !== "");
}
