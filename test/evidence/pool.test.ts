import { expect, test, vi } from "vitest";
import { EvidencePool } from "../../src/evidence/pool.js";

const started = vi.hoisted(() => []);

vi.mock("node:timers", () => ({
  setTimeout: (...args) => setTimeout(...args),
  clearTimeout: (timer) => clearTimeout(timer),
}));
vi.mock("../../src/support/package-file.js", () => ({ workerFile: () => "" }));
vi.mock("../../src/evidence/supervised-worker.js", () => ({
  CHECKS_PER_TIMEOUT: 4,
  SupervisedWorker: class {
    tickets = [];
    constructor(supervision) {
      this.die = () => supervision.onLost(this, { culprits: [], suspects: [], bystanders: this.tickets });
    }
    start = () => started.push(this);
    take = (ticket) => this.tickets.push(ticket);
  },
}));

test("workers that keep dying are replaced in a burst of eight, and then four a second", () => {
  vi.useFakeTimers();
  new EvidencePool([], { workers: 1 }, 1000).submit({});
  let dead = 0;
  const killAll = () => {
    while (dead < started.length) started[dead++].die();
  };
  killAll();
  expect(started).toHaveLength(8);
  for (let ms = 0; ms < 1000; ms++) {
    vi.advanceTimersByTime(1);
    killAll();
  }
  expect(started).toHaveLength(12);
  vi.useRealTimers();
});
