import { threadId } from "node:worker_threads";
import { readText } from "hustle-runtime/tools";

export const read = async (path, { readWorkspace }) => ({
  threadId,
  ...(await readText(readWorkspace, path)),
});
export const ask = (paths, { readWorkspace }) =>
  readWorkspace.grants(paths.map((path) => ({ kind: "fs.read", path })));
export const exit = () => process.exit(1);
