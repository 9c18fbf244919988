const HEARTBEAT = 0;
const CHILDREN = 1;
const MAX_CHILDREN = 32;
const ENTRIES = CHILDREN + MAX_CHILDREN;
/** Tickets share a slot only with tickets this far apart, and a clash costs no more than a wrong guess. */
const ENTRY_SLOTS = 1 << 14;

/**
 * A worker's signs of life, in memory that it shares with the host. The host reads them when the worker
 * can no longer speak: is it running, which tasks are inside a tool, and which processes has it started?
 */
export class Vitals {
  readonly buffer: SharedArrayBuffer;
  readonly #cells: Int32Array;

  constructor(buffer = new SharedArrayBuffer((ENTRIES + ENTRY_SLOTS) * Int32Array.BYTES_PER_ELEMENT)) {
    this.buffer = buffer;
    this.#cells = new Int32Array(buffer);
  }

  get heartbeat(): number {
    return Atomics.load(this.#cells, HEARTBEAT);
  }

  beat(): number {
    return Atomics.add(this.#cells, HEARTBEAT, 1) + 1;
  }

  enterTool(ticket: number): void {
    Atomics.store(this.#cells, slotOf(ticket), this.beat());
  }

  leaveTool(ticket: number): void {
    this.beat();
    Atomics.store(this.#cells, slotOf(ticket), 0);
  }

  /** The heartbeat at which the ticket's task entered the tool that it is in; zero if it is in none. */
  enteredAt(ticket: number): number {
    return Atomics.load(this.#cells, slotOf(ticket));
  }

  get children(): number[] {
    return [...this.#cells.subarray(CHILDREN, ENTRIES)].filter((pid) => pid !== 0);
  }

  get hasRoomForChild(): boolean {
    return this.children.length < MAX_CHILDREN;
  }

  /** Returns the function to call when the child has ended. */
  adoptChild(pid: number): () => void {
    const slot = this.#cells.indexOf(0, CHILDREN);
    Atomics.store(this.#cells, slot, pid);
    return () => Atomics.store(this.#cells, slot, 0);
  }
}

function slotOf(ticket: number): number {
  return ENTRIES + (ticket % ENTRY_SLOTS);
}

let own: Vitals | undefined;

/** This thread's vitals. A tool that is called outside a worker, as in a unit test, gets a set that nobody watches. */
export function ownVitals(shared?: SharedArrayBuffer): Vitals {
  if (shared || !own) own = new Vitals(shared);
  return own;
}
