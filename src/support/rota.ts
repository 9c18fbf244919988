/** A queue for each party, served in turn, so that a long one holds up nobody else. */
export class Rota<Item> {
  /** In the order of their turns. None is empty. */
  readonly #queues = new Map<string, Item[]>();

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  /** The item joins its party's queue behind the last one that it `follows`. */
  add(party: string, item: Item, follows: (other: Item) => boolean = () => true): void {
    const queue = this.#queues.get(party) ?? [];
    queue.splice(queue.findLastIndex(follows) + 1, 0, item);
    this.#queues.set(party, queue);
  }

  take(): Item | undefined {
    const [next] = this.#queues;
    if (!next) return undefined;
    const [party, queue] = next;
    this.#queues.delete(party);
    if (queue.length > 1) this.#queues.set(party, queue);
    return queue.shift();
  }

  /** The item must be in that party's queue. */
  remove(party: string, item: Item): void {
    const queue = this.#queues.get(party)!;
    queue.splice(queue.indexOf(item), 1);
    if (queue.length === 0) this.#queues.delete(party);
  }

  items(): Item[] {
    return [...this.#queues.values()].flat();
  }
}
