/**
 * Tells whether evidence still holds. A call that needs only single files is judged by those files'
 * identity. Any other call is run again, and its two results are compared.
 */
import { realpathSync, statSync, type Stats } from "node:fs";
import { sha256 } from "../../support/data.js";
import type { Observation } from "../protocol.js";
import { DEFAULT_READ_BYTES, readHead } from "../workspace/read-text.js";
import { performCall, type CheckedNeed, type ToolScope } from "./call.js";

/** Taken before the call runs, so that a change during the call counts. Nothing if identity is not enough. */
export function observeFiles(needs: readonly CheckedNeed[]): Observation[] | undefined {
  const observations: Observation[] = [];
  for (const { need, place } of needs) {
    if (need.kind !== "fs.read" || !place) return undefined;
    const path = place.given;
    const stats = statOf(path);
    if (stats?.isDirectory()) return undefined;
    const content = stats?.isFile() && !need.metadataOnly && isFresh(stats) ? contentOf(path) : undefined;
    observations.push({ path, identity: identityOf(stats), content });
  }
  return observations;
}

export async function stillHold(scope: ToolScope, observations: readonly Observation[]): Promise<boolean> {
  // The slow checks go first, which leaves the files the least time to change after theirs.
  for (const seen of observations) {
    if ("call" in seen && sha256((await performCall(scope, seen.call, seen.maxBytes)).text) !== seen.digest) {
      return false;
    }
  }
  return observations.every(
    (seen) =>
      "call" in seen ||
      (identityOf(statOf(seen.path)) === seen.identity &&
        (seen.content === undefined || contentOf(seen.path) === seen.content)),
  );
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A program can set a file's mtime back, but not its ctime. */
function identityOf(stats: Stats | undefined): string {
  return stats ? `${stats.dev} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing";
}

/** File times move in ticks, so a file that was just written can be written again without their moving. */
function isFresh({ ctimeMs }: Stats): boolean {
  const tickMs = ctimeMs % 1000 === 0 ? 2000 : 50;
  return Date.now() - ctimeMs < tickMs;
}

function contentOf(path: string): string {
  try {
    return sha256(readHead(realpathSync.native(path), DEFAULT_READ_BYTES).bytes);
  } catch {
    return "unreadable";
  }
}
