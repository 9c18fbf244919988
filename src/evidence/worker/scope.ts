import type { EvidenceBindings, Need } from "../../definition/evidence-tool.js";
import { EvidenceError } from "../../errors.js";
import { deepFreeze } from "../../support/data.js";
import type { Questions } from "../protocol.js";

/** The most needs in one message, so that the host's event loop gets a turn between them. */
const NEEDS_PER_TRIP = 512;

/** What a task may do, and for whom. */
export interface Scope {
  readonly ticket: number;
  readonly bindings: EvidenceBindings;
  readonly allowedKinds: readonly string[];
  readonly signal: AbortSignal;
  /** Absent if the rig has no `access` callback. It answers with nothing once the task should stop. */
  readonly ask?: (toolName: string, questions: Questions) => Promise<boolean[] | undefined>;
}

/** The bindings for one call. The host is not asked again about `granted`. */
export function bind(
  { bindings, ask }: Scope,
  toolName: string,
  granted: readonly Need[] = [],
): EvidenceBindings {
  if (!ask) return deepFreeze(bindings);
  const isOpen = (need: Need) => !granted.some((known) => covers(known, need));
  const grants = async (needs: readonly Need[]) => {
    const open = needs.filter(isOpen);
    const refused = new Set<Need>();
    for (let at = 0; at < open.length; at += NEEDS_PER_TRIP) {
      const trip = open.slice(at, at + NEEDS_PER_TRIP);
      const answers = await ask(
        toolName,
        trip.map((need) => [need]),
      );
      if (!answers) throw new EvidenceError("canceled");
      for (const need of trip.filter((_, index) => !answers[index])) refused.add(need);
    }
    return needs.map((need) => !refused.has(need));
  };
  return deepFreeze({ ...bindings, readWorkspace: { ...bindings.readWorkspace, grants } });
}

function covers(known: Need, { kind, path, metadataOnly }: Need): boolean {
  return known.kind === kind && known.path === path && (metadataOnly === true || !known.metadataOnly);
}
