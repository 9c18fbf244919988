/** The rig's `evidence.access`, for the files that a call reaches beyond those that it declared. */
import type { Need, ReadWorkspace } from "../../definition/evidence-tool.js";
import { EvidenceError } from "../../errors.js";

/** How a result names what was kept from it. */
export const REFUSED = "closed to the reviewer";

export function contentOf(path: string): Need {
  return { kind: "fs.read", path };
}

export function metadataOf(path: string): Need {
  return { kind: "fs.read", path, metadataOnly: true };
}

export async function onlyGranted<Item>(
  { grants }: ReadWorkspace,
  items: Item[],
  needOf: (item: Item) => Need,
): Promise<Item[]> {
  if (!grants) return items;
  const answers = await grants(items.map(needOf));
  return items.filter((_, at) => answers[at]);
}

export async function isGranted({ grants }: ReadWorkspace, need: Need): Promise<boolean> {
  return !grants || (await grants([need]))[0] === true;
}

export function accessRefused(): EvidenceError {
  return new EvidenceError("access_refused", "The rig's evidence.access refused what a tool needed");
}
