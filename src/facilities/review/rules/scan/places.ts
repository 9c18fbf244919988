import { realpathSync } from "node:fs";

export interface Surroundings {
  readonly root: string | undefined;
  readonly home: string;
}

/** The path itself, if it leads nowhere. */
export function realOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}
