import { v4, v7 } from "uuid";

export const randomId = (): string => flat(v4());

/** Sorts by the time at which it was made. */
export const sortableId = (): string => flat(v7());

/** A UUID is built by concatenation, and V8 keeps its pieces, at ten times the size, until something reads it whole. */
function flat(id: string): string {
  return id.trim();
}
