import { z } from "zod";
import * as is from "../definition/options.js";
import { DefinitionError } from "../errors.js";
import { breathe } from "../support/async.js";
import { label, type Store } from "./store.js";

export interface DeleteInactiveOptions {
  /** A `Date`, or an ISO 8601 date or time with its zone. Sessions last appended to before it are deleted. */
  inactiveSince: Date | string;
  owner?: string;
}

/** Stores compare times as text, and a later year is written with a "+", which sorts before them all. */
const LATEST = Date.UTC(9999, 11, 31);

const deleteOptions = is.options({
  inactiveSince: z
    .union([z.date(), z.iso.datetime({ offset: true }), z.iso.date()], "must be a Date or an ISO 8601 time")
    .transform((time) => new Date(Math.min(new Date(time).getTime(), LATEST)).toISOString()),
  owner: label.optional(),
});

/** Resolves to how many sessions it deleted. `onDeleted` hears of each as it goes, even if a later page fails. */
export async function deleteInactive(
  store: Store,
  options: DeleteInactiveOptions,
  onDeleted?: (id: string) => void,
): Promise<number> {
  const filter = is.parseArguments(deleteOptions, options);
  if (!store.deleteInactive) {
    throw new DefinitionError("store", "needs a deleteInactive method to delete sessions by their last use");
  }
  let count = 0;
  for (;;) {
    const ids = await store.deleteInactive(filter);
    if (ids.length === 0) return count;
    count += ids.length;
    for (const id of ids) onDeleted?.(id);
    await breathe();
  }
}
