/**
 * Tells whether evidence still holds. A call that needs only single files is judged by those files'
 * identity. Any other call is run again, and its two results are compared.
 */
import { lstatSync, realpathSync, type Stats } from "node:fs";
import { attempt } from "../../support/attempt.js";
import { sha256 } from "../../support/data.js";
import type { ToolCall, CallResult, NotedBudget, Observation } from "../protocol.js";
import { statOf } from "../workspace/paths.js";
import { DEFAULT_READ_BYTES, isFresh, readHead } from "../workspace/read-text.js";
import { performCall, type CheckedNeed, type ToolScope } from "./call.js";

/** Taken before the call runs, so that a change during the call counts. Nothing if identity is not enough. */
export function observeFiles(needs: readonly CheckedNeed[]): Observation[] | undefined {
  const observations: Observation[] = [];
  for (const { need, place } of needs) {
    if (need.kind !== "fs.read" || !place) return undefined;
    const path = place.given;
    const { stats, identity } = lookAt(path);
    if (stats?.isDirectory()) return undefined;
    const content = stats?.isFile() && !need.metadataOnly && isFresh(stats) ? contentDigest(path) : undefined;
    observations.push({ path, identity, content });
  }
  return observations;
}

export function observeCall(
  call: ToolCall,
  budget: NotedBudget,
  result: CallResult,
): Observation & { digest: string } {
  const { gist = result.text, ...notes } = budget.notes ?? {};
  return { call, budget: { ...budget, notes }, digest: sha256(gist) };
}

export async function stillHold(scope: ToolScope, observations: readonly Observation[]): Promise<boolean> {
  // The slow checks go first, which leaves the files the least time to change after theirs.
  for (const { call, budget, digest } of observations.filter((seen) => "call" in seen)) {
    if (observeCall(call, budget, await performCall(scope, call, budget)).digest !== digest) return false;
  }
  return observations.every(
    (seen) =>
      "call" in seen ||
      (lookAt(seen.path).identity === seen.identity &&
        (seen.content === undefined || contentDigest(seen.path) === seen.content)),
  );
}

/** The identity of a link includes that of its target. */
function lookAt(path: string): { stats: Stats | undefined; identity: string } {
  const own = attempt(() => lstatSync(path, { throwIfNoEntry: false }));
  const stats = own?.isSymbolicLink() ? statOf(path) : own;
  return { stats, identity: [own, stats].map(identityOf).join() };
}

/** A program can set a file's mtime back, but not its ctime. */
function identityOf(stats: Stats | undefined): string {
  return stats ? [stats.dev, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join(" ") : "";
}

function contentDigest(path: string): string {
  const head = attempt(() => readHead(realpathSync.native(path), DEFAULT_READ_BYTES));
  return head ? sha256(head.bytes) : "unreadable";
}
