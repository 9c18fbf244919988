import { attempt } from "../support/attempt.js";
import { snapshotData } from "./snapshot.js";

/** A tool call's arguments as a model wrote them. Nothing, if they are not JSON or cannot be stored. */
export function parseArguments(text: string): unknown {
  return attempt(() => snapshotData(JSON.parse(text.trim() || "{}"), "Arguments"));
}
