import { DefinitionError } from "../errors.js";

/**
 * Refuses a peer that an adapter cannot work with. package.json takes any version of it, since a
 * range there would keep the core from installing beside another one.
 */
export function requirePeer({ name, version }: { name: string; version: string }, oldest: string): void {
  const major = Number.parseInt(oldest);
  const isRecent = version.localeCompare(oldest, "en", { numeric: true }) >= 0;
  if (isRecent && Number.parseInt(version) === major) return;
  throw new DefinitionError(
    name,
    `this adapter needs ${name} ${oldest} or a later ${major}.x, and ${version} is installed. ` +
      `The rest of hustle-runtime works beside any version.`,
  );
}
