/** Stands in for the evidence pool. It runs the rules on this thread, where they are quick and can be mutated. */
import { EvidencePool as RealPool } from "../../dist/evidence/pool.js";
import * as rules from "../../dist/facilities/review/rules/examine.js";

export class EvidencePool extends RealPool {
  /** Only a worker applies these options. */
  #needsWorker;

  constructor(specs, options, drainTimeoutMs) {
    super(specs, options, drainTimeoutMs);
    const { access, allowedKinds, secrets } = options;
    this.#needsWorker = access !== undefined || secrets.length > 0 || !allowedKinds.includes("fs.read");
  }

  async run(errand, signal = new AbortController().signal) {
    if (this.#needsWorker || signal.aborted) return super.run(errand, signal);
    return structuredClone(await rules[errand.name](structuredClone(errand.input), errand.bindings, signal));
  }
}
