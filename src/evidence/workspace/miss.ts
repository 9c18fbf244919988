import { codeOf } from "../../errors.js";

/** Thrown by a tool for a mistake that the model can correct. The model sees the message, and the run goes on. */
export class EvidenceMiss extends Error {
  override name = "EvidenceMiss";
}

const FILE_MISSES = new Map([
  ["ENOENT", "No such file or directory"],
  ["ENOTDIR", "Not a directory"],
  ["EISDIR", "That is a directory"],
  ["EACCES", "Permission denied"],
  ["ELOOP", "Too many symbolic links"],
  ["ENAMETOOLONG", "The path is too long"],
  ["ENXIO", "Not a regular file"],
]);

/** What to tell the model, if `error` is a miss. A tool may use another copy of this package, so it goes by name. */
export function missText(error: unknown): string | undefined {
  if (error instanceof Error && error.name === "EvidenceMiss") return error.message;
  return FILE_MISSES.get(codeOf(error) ?? "");
}
