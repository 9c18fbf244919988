/** Containment, by real paths. */
import { readlinkSync, realpathSync, statSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { EvidenceError } from "../../errors.js";
import { attempt } from "../../support/attempt.js";
import { EvidenceMiss } from "./miss.js";
import { isSecret } from "./secrets.js";

export const MAX_PATH_LENGTH = 4096;
const MAX_LINKS = 40;

export interface Place {
  /** The absolute path as it was given, links and all. */
  readonly given: string;
  /** Where it leads, or would lead if it existed. */
  readonly real: string;
  /** The real path from the root, with forward slashes; empty for the root itself. */
  readonly name: string;
}

/** Throws `containment_refused` unless `path` leads to a place inside `root`. */
export function locate(root: string, path: string): Place {
  if (!isValid(path)) {
    throw new EvidenceMiss("That is not a valid path");
  }
  const given = absolute(root, path);
  const real = follow(given);
  const name = nameWithin(root, real);
  // After a link, ".." means one thing to the system and another to path.join. A tool may use either.
  const escapesAsText = given.includes("..") && nameWithin(root, follow(resolve(given))) === undefined;
  if (name === undefined || escapesAsText) throw new EvidenceError("containment_refused");
  return { given, real, name };
}

/** As `locate`, but if the last part of `path` is a link, the place is that link's own. */
export function locateEntry(root: string, path: string): Place {
  const entry = basename(path);
  const isName = isValid(path) && !["", ".", "..", "~"].includes(entry);
  const folder = isName ? attempt(() => locate(root, dirname(path))) : undefined;
  if (!folder) return locate(root, path);
  return {
    given: folder.given + sep + entry,
    real: join(folder.real, entry),
    name: posix.join(folder.name, entry),
  };
}

/** As `locate`, and throws `access_refused` for a secret, whether by its real name or by the name of a link to it. */
export function locateReadable(root: string, path: string): Place {
  const place = locate(root, path);
  const alias = place.given === place.real ? undefined : nameWithin(root, resolve(place.given));
  // Most names are no secret either way, which spares the look at the file.
  const isRefused = (name: string) =>
    isSecret(name) && (!statOf(place.real)?.isDirectory() || isSecret(`${name}/`));
  if (isRefused(place.name) || (alias !== undefined && isRefused(alias))) throw secretRefused();
  return place;
}

export function secretRefused(): EvidenceError {
  return new EvidenceError("access_refused", "A tool was asked to read a secret file");
}

function isValid(path: string): boolean {
  return path.length <= MAX_PATH_LENGTH && !path.includes("\0");
}

function absolute(root: string, path: string): string {
  // The command under review would expand "~", so it must not pass for a missing folder of that name.
  const expanded = withHome(path);
  return isAbsolute(expanded) ? expanded : root + sep + expanded;
}

export function nameWithin(root: string, path: string): string | undefined {
  const name = path.startsWith(root + sep) ? path.slice(root.length + 1) : relative(root, path);
  if (name === ".." || name.startsWith(`..${sep}`) || isAbsolute(name)) return undefined;
  return sep === "/" ? name : name.replaceAll(sep, "/");
}

/** `realpath` for a path whose end may be missing, or a link to something missing. */
export function follow(path: string, links = { left: MAX_LINKS }): string {
  const real = attempt(() => realpathSync.native(path));
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const parent = follow(dirname(path), links);
  const entry = join(parent, basename(path));
  const target = attempt(() => readlinkSync(entry));
  if (target === undefined) return entry;
  if (--links.left < 0) throw new EvidenceMiss("Too many symbolic links");
  return follow(isAbsolute(target) ? target : parent + sep + target, links);
}

/** Nothing if there is no such file, or it cannot be reached. */
export function statOf(path: string): Stats | undefined {
  return attempt(() => statSync(path, { throwIfNoEntry: false }));
}

/** The path itself, if it leads nowhere. */
export function realOf(path: string): string {
  return attempt(() => realpathSync.native(path)) ?? path;
}

/** Expands a leading "~", as a shell would. */
export function withHome(path: string, home?: string): string {
  return path === "~" || path.startsWith("~/") ? (home ?? homedir()) + path.slice(1) : path;
}
