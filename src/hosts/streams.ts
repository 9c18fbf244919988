/**
 * Listens in on a vendor's stream, which the host gets back as the very object that its SDK made. The first events
 * are read ahead, since some servers answer 200 and then report an overflow.
 */
import { PassThrough } from "node:stream";
import { AdmissionError, messageOf } from "../errors.js";
import type { Events } from "../formats/format.js";
import { breathe } from "../support/async.js";
import { isObject } from "../support/data.js";

export interface Listener<Reply> {
  readonly events: Events<Reply>;
  isOverflow(error: unknown): boolean;
  /** The host has seen part of the reply, so it is too late to send again. */
  onLateOverflow(): Promise<void>;
  /** The host's stream ends only after this. */
  onReply(reply: Reply): Promise<void>;
}

/** What `create({ stream: true })` gives. All its methods read through `iterator`. */
interface Stream extends AsyncIterable<unknown> {
  iterator?: () => AsyncIterator<unknown>;
}

type Emission = [name: string, ...values: unknown[]];

/** What `.stream()` gives. It reads by itself, and tells its listeners through `_emit`. */
interface Helper extends AsyncIterable<unknown> {
  readonly ended: boolean;
  _emit(...emission: Emission): void;
  done(): Promise<void>;
  abort(): void;
}

/** The names under which the helpers pass on the server's own events. */
const RAW_EVENTS = ["chunk", "event", "streamEvent"];

export function isStream(reply: unknown): reply is AsyncIterable<unknown> {
  return isObject(reply) && Symbol.asyncIterator in reply;
}

/** Rejects with an overflow that came before anything was shown. Any other failure is left for the host to meet. */
export function listen<Reply>(stream: AsyncIterable<unknown>, listener: Listener<Reply>): Promise<unknown> {
  return "_emit" in stream ? listenToHelper(stream as Helper, listener) : listenToStream(stream, listener);
}

async function listenToStream<Reply>(stream: Stream, listener: Listener<Reply>): Promise<unknown> {
  const source = stream[Symbol.asyncIterator]();
  const events = await overhear(source, (event) => event, listener);
  if ((source as unknown) === stream) return events;
  const key = stream.iterator ? "iterator" : Symbol.asyncIterator;
  const own = stream[key]!;
  stream[key] = () => {
    stream[key] = own;
    return events;
  };
  return stream;
}

/** A helper would go on emitting before the host could listen, so all that it emits passes through a queue. */
async function listenToHelper<Reply>(helper: Helper, listener: Listener<Reply>): Promise<Helper> {
  if (helper.ended) {
    // Its own failure, if it had one, says more.
    await helper.done();
    throw new AdmissionError(
      "invalid_input",
      "The request gave a stream that has already ended. Return it at once, and read it after send()",
    );
  }
  const emit = helper._emit.bind(helper);
  const queue = new PassThrough({ objectMode: true });
  helper._emit = (name, ...values) => {
    // The helper goes on to build its message inside the first events.
    if (RAW_EVENTS.includes(name)) values[0] = structuredClone(values[0]);
    if (!queue.writableEnded) queue.write([name, ...values]);
    if (["end", "error", "abort"].includes(name)) queue.end();
  };
  async function* emissions(): AsyncGenerator<Emission> {
    for await (const emission of queue as AsyncIterable<Emission>) {
      if (emission[0] === "error") throw emission[1];
      if (emission[0] !== "end") yield emission;
    }
  }
  const eventOf = ([name, event]: Emission) => (RAW_EVENTS.includes(name) ? event : undefined);
  const heard = await overhear(emissions(), eventOf, listener);
  void breathe().then(async () => {
    try {
      for await (const emission of heard) emit(...emission);
      helper._emit = emit;
      emit("end");
    } catch (error) {
      helper._emit = emit;
      emit("error", error);
      helper.abort();
    }
  });
  return helper;
}

/** Gives all that `source` does, and tells `listener` what came of it. */
async function overhear<Item, Reply>(
  source: AsyncIterator<Item>,
  eventOf: (item: Item) => unknown,
  listener: Listener<Reply>,
): Promise<AsyncGenerator<Item>> {
  const { events } = listener;
  const errorOf = (item: Item) => eventOf(item) && events.errorOf?.(eventOf(item));
  const isPrelude = (item: Item) => !eventOf(item) || events.isPrelude(eventOf(item));
  const { first, failure, all } = await readAhead(source, isPrelude);
  const early = failure?.error ?? first.map(errorOf).find(Boolean);
  if (early && listener.isOverflow(early)) {
    await source.return?.();
    throw early instanceof Error ? early : new Error(messageOf(early), { cause: early });
  }

  async function* heard(): AsyncGenerator<Item> {
    const seen: unknown[] = [];
    const errors: unknown[] = [];
    try {
      for await (const item of all) {
        if (eventOf(item)) seen.push(eventOf(item));
        if (errorOf(item)) errors.push(errorOf(item));
        yield item;
      }
    } catch (error) {
      errors.push(error);
      throw error;
    } finally {
      // A host may well stop reading at the last event that it cares for.
      await source.return?.();
      const reply = events.assemble(seen);
      if (reply) await listener.onReply(reply);
      else if (errors.some((error) => listener.isOverflow(error))) await listener.onLateOverflow();
    }
  }
  return heard();
}

/** Reads up to the first item that is no prelude, or a failure. `all` gives the source from its start, failure and all. */
async function readAhead<Item>(source: AsyncIterator<Item>, isPrelude: (item: Item) => boolean) {
  const first: Item[] = [];
  let failure: { error: unknown } | undefined;
  try {
    for (let next = await source.next(); !next.done; next = await source.next()) {
      first.push(next.value);
      if (!isPrelude(next.value)) break;
    }
  } catch (error) {
    failure = { error };
  }
  async function* all(): AsyncGenerator<Item> {
    yield* first;
    if (failure) throw failure.error;
    yield* { [Symbol.asyncIterator]: () => source };
  }
  return { first, failure, all: all() };
}
