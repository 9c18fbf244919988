/** The entry point of an evidence worker: the two functions that Piscina calls. */
import { expose, wrap } from "comlink";
import { messageOf, type EvidenceError } from "../../errors.js";
import type { Dispatch, HostApi, Setup, Task, TaskResult, WorkerApi, WorkerPolicy } from "../protocol.js";
import { ownVitals } from "../vitals.js";
import { extendSecrets } from "../workspace/secrets.js";
import { loadCatalog, type Catalog } from "./catalog.js";
import { runErrand } from "./errand.js";
import { stillHold } from "./observation.js";
import { runRounds } from "./rounds.js";
import type { Scope } from "./scope.js";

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

  const { next, progress, access } = wrap<HostApi>(setup.port);
  host = { next, progress, access };
  expose({ cancel: (ticket) => running.get(ticket)?.abort() } satisfies WorkerApi, setup.cancelPort);

  if (policy.hasTypeScript) await allowTypeScript();
  for (const spec of policy.catalogs) catalogs.set(spec.hustle, await loadCatalog(spec));
}

/** Neither a loader on the host's command line nor a test runner's transforms reach a worker. */
async function allowTypeScript(): Promise<void> {
  try {
    (await import("tsx/esm/api")).register();
    (await import("tsx/cjs/api")).register();
  } catch (error) {
    // Newer versions of Node strip types themselves, which serves for most modules.
    if (Reflect.get(process.features, "typescript")) return;
    throw new Error(`A tool module is TypeScript, so install tsx 4 (${messageOf(error)})`);
  }
}

export async function perform({ ticket, task }: Dispatch): Promise<TaskResult> {
  const controller = new AbortController();
  running.set(ticket, controller);
  try {
    return { value: await carryOut(ticket, task, controller.signal) };
  } catch (error) {
    if (controller.signal.aborted) return { failure: "canceled" };
    // Any other error may quote a tool's arguments, so its message stays in the worker.
    return isRefusal(error) ? { failure: error.reason, message: error.message } : { failure: "execution" };
  } finally {
    running.delete(ticket);
  }
}

function carryOut(ticket: number, task: Task, signal: AbortSignal): Promise<unknown> {
  const scope: Scope = {
    ticket,
    bindings: task.bindings,
    allowedKinds: policy.allowedKinds,
    signal,
    ask: policy.asksAccess ? (toolName, questions) => host.access(ticket, toolName, questions) : undefined,
  };
  if (task.kind === "errand") return runErrand(scope, task);
  const toolScope = { ...scope, catalog: catalogs.get(task.hustle)! };
  if (task.kind === "recheck") return stillHold(toolScope, task.observations);
  return runRounds(toolScope, host, task);
}

/** By name, since a tool may have imported `readText` from another copy of this package. */
function isRefusal(error: unknown): error is EvidenceError {
  return error instanceof Error && error.name === "EvidenceError";
}
