/** The entry point of an evidence worker: the two functions that Piscina calls. */
import { expose, wrap } from "comlink";
import type { EvidenceError } from "../../errors.js";
import { deepFreeze } from "../../support/data.js";
import type { Dispatch, HostApi, Setup, TaskResult, WorkerApi, WorkerPolicy } from "../protocol.js";
import { ownVitals } from "../vitals.js";
import { extendSecrets } from "../workspace/secrets.js";
import { loadCatalog, type Catalog } from "./catalog.js";
import { runLoop, type Host } from "./loop.js";
import { stillHold } from "./observation.js";

const catalogs = new Map<string, Catalog>();
const running = new Map<number, AbortController>();
let policy: WorkerPolicy;
let host: HostApi;

/** A worker's first task. Tools load now, so that later a silent worker can only mean a stuck one. */
export async function connect(setup: Setup): Promise<void> {
  policy = setup.policy;
  extendSecrets(policy.secrets);
  const vitals = ownVitals(setup.vitals);
  setInterval(() => vitals.beat(), setup.heartbeatMs);

  const { next, access } = wrap<HostApi>(setup.port);
  host = { next, access };
  expose({ cancel: (ticket) => running.get(ticket)?.abort() } satisfies WorkerApi, setup.cancelPort);

  // Neither the host's loader nor a test runner's transforms reach a worker.
  if (policy.hasTypeScript) {
    (await import("tsx/esm/api")).register();
    (await import("tsx/cjs/api")).register();
  }
  for (const spec of policy.catalogs) catalogs.set(spec.hustle, await loadCatalog(spec));
}

export async function perform({ ticket, task }: Dispatch): Promise<TaskResult> {
  const controller = new AbortController();
  running.set(ticket, controller);
  const scope = {
    ticket,
    catalog: catalogs.get(task.hustle)!,
    bindings: deepFreeze(task.bindings),
    allowedKinds: policy.allowedKinds,
    signal: controller.signal,
  };
  try {
    if (task.kind === "recheck") return { unchanged: await stillHold(scope, task.observations) };
    await runLoop(scope, hostFor(ticket), task);
    return {};
  } catch (error) {
    // A tool's own error may quote its arguments, so only a reason leaves the worker.
    if (scope.signal.aborted) return { failure: "canceled" };
    if (!isRefusal(error)) return { failure: "execution" };
    // The one exception is a message that the catalog wrote itself.
    const loadProblem = [...scope.catalog.tools.values()].find(
      (tool): tool is string => tool === error.message,
    );
    return { failure: error.reason, loadProblem };
  } finally {
    running.delete(ticket);
  }
}

function hostFor(ticket: number): Host {
  return {
    next: (report) => host.next(ticket, report),
    access: policy.asksAccess ? (toolName, needs) => host.access(ticket, toolName, needs) : undefined,
  };
}

/** By name, since a tool may have imported `readText` from another copy of this package. */
function isRefusal(error: unknown): error is EvidenceError {
  return error instanceof Error && error.name === "EvidenceError";
}
