/** On an evidence worker: the text of the files that a command runs. */
import { resolve } from "node:path";
import type { EvidenceBindings } from "../../../definition/evidence-tool.js";
import { readText } from "../../../evidence/workspace/read-text.js";
import type { Script } from "./findings.js";

const MAX_BYTES = 32 << 10;

export function readScripts(files: string[], { readWorkspace }: EvidenceBindings): Promise<Script[]> {
  return Promise.all(
    files.map(async (file) => {
      const read = await readText(readWorkspace, resolve(readWorkspace.root, file), {
        maxBytes: MAX_BYTES,
      }).catch(() => undefined);
      return read && !read.truncated ? { file, text: read.text } : { file };
    }),
  );
}
