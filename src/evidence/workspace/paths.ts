/** Containment, by real paths. */
import { readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { EvidenceError } from "../../errors.js";
import { EvidenceMiss } from "./miss.js";
import { isSecret } from "./secrets.js";

const MAX_PATH_LENGTH = 4096;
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
  if (path.length > MAX_PATH_LENGTH || path.includes("\0")) {
    throw new EvidenceMiss("That is not a valid path");
  }
  // The command under review would expand "~", so it must not pass for a missing folder of that name.
  const expanded = path === "~" || path.startsWith("~/") ? homedir() + path.slice(1) : path;
  const given = isAbsolute(expanded) ? expanded : root + sep + expanded;
  const real = follow(given, { left: MAX_LINKS });
  const name = nameWithin(root, real);
  // After a link, ".." means one thing to the system and another to path.join. A tool may use either.
  const escapesAsText =
    given.includes("..") && nameWithin(root, follow(resolve(given), { left: MAX_LINKS })) === undefined;
  if (name === undefined || escapesAsText) throw new EvidenceError("containment_refused");
  return { given, real, name };
}

/** As `locate`, and throws `access_refused` for a secret, whether by its real name or by the name of a link to it. */
export function locateReadable(root: string, path: string): Place {
  const place = locate(root, path);
  const alias = place.given === place.real ? undefined : nameWithin(root, resolve(place.given));
  if (isSecret(place.name) || (alias !== undefined && isSecret(alias))) {
    throw new EvidenceError("access_refused");
  }
  return place;
}

function nameWithin(root: string, path: string): string | undefined {
  const name = path.startsWith(root + sep) ? path.slice(root.length + 1) : relative(root, path);
  if (name === ".." || name.startsWith(`..${sep}`) || isAbsolute(name)) return undefined;
  return sep === "/" ? name : name.replaceAll(sep, "/");
}

/** `realpath` for a path whose end may be missing, or a link to something missing. */
function follow(path: string, links: { left: number }): string {
  const real = attempt(() => realpathSync.native(path));
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const parent = follow(dirname(path), links);
  const entry = join(parent, basename(path));
  const target = attempt(() => readlinkSync(entry));
  if (target === undefined) return entry;
  if (--links.left < 0) throw new EvidenceMiss("Too many symbolic links");
  return follow(isAbsolute(target) ? target : parent + sep + target, links);
}

function attempt(lookUp: () => string): string | undefined {
  try {
    return lookUp();
  } catch {
    return undefined;
  }
}
