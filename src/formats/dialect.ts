/**
 * What the vendors' formats share. Their messages and ours are not one for one, so a dialect cuts a history into
 * pieces, each of which is read as one message.
 */
import { isFiller, isSummary } from "../conversation/additions.js";
import { sameData } from "../support/data.js";
import { partsOf, type Message, type Part } from "../transcript/message.js";
import { isProviderSummary } from "../transcript/provider-parts.js";
import type { Format, Step } from "./format.js";

export interface Piece<Item> {
  /** Where it begins in the history. Two pieces that begin at the same place are the halves of one message. */
  readonly at: number;
  readonly items: Item[];
}

export interface Dialect<Item> {
  /** By default, a piece for each message. It runs over the whole history without a pause, so it must be cheap. */
  split?(history: readonly Item[]): Iterable<Piece<Item>>;
  /** A result's `toolName` may be left empty. */
  read(piece: Piece<Item>): Message;
  /** The host's items with no more changed than the view has changed. */
  change(piece: Piece<Item>, shown: Message): Item[];
  /** For a message that the host does not have. */
  write(message: Message, history: readonly Item[]): Item[];
}

export function formatOf<Item>(
  dialect: Dialect<Item>,
): Required<Pick<Format<Item>, "read" | "apply" | "sources">> {
  const split = (history: readonly Item[]) => dialect.split?.(history) ?? oneByOne(history);

  function* read(history: readonly Item[]): Generator<Message> {
    const toolNames = new Map<string, string>();
    for (const piece of split(history)) {
      const message = dialect.read(piece);
      for (const part of partsOf(message)) {
        if (part.type === "tool-call") toolNames.set(part.toolCallId, part.toolName);
        if (part.type === "tool-result") part.toolName ||= toolNames.get(part.toolCallId) ?? "";
      }
      yield message;
    }
  }

  /** In a view that was handed back, what the compaction kept has no index, though the host still has it. */
  function find(message: Message, history: readonly Item[]): number | undefined {
    if (isSummary(message) || isFiller(message)) return undefined;
    let index = 0;
    for (const other of read(history)) {
      if (sameData(message, other)) return index;
      index++;
    }
    return undefined;
  }

  function apply(plan: readonly Step[], history: readonly Item[]): Item[] {
    const pieces = [...split(history)];
    const keptAt = (step: Step | undefined) => (step?.kind === "keep" ? pieces[step.index]!.at : undefined);
    return plan.flatMap((step, number) => {
      if (step.kind === "add") {
        const index = find(step.message, history);
        return index === undefined ? dialect.write(step.message, history) : pieces[index]!.items;
      }
      const piece = pieces[step.index]!;
      if (step.kind === "change") return dialect.change(piece, step.message);
      if (keptAt(plan[number - 1]) === piece.at) return [];
      return keptAt(plan[number + 1]) === piece.at ? [history[piece.at]!] : piece.items;
    });
  }

  return { read, apply, sources: (history) => Array.from(split(history), ({ at }) => at) };
}

function* oneByOne<Item>(history: readonly Item[]): Generator<Piece<Item>> {
  for (const [at, item] of history.entries()) yield { at, items: [item] };
}

/** What a view has left of `part`. It drops reasoning and text whole, and calls and results one by one. */
export function remainsOf(part: Part, shown: Message): Part | undefined {
  const kind = kindOf(part);
  return partsOf(shown).find((other) => kindOf(other) === kind);
}

function kindOf(part: Part): string {
  if (isProviderSummary(part)) return "summary";
  return "toolCallId" in part ? `${part.type} ${part.toolCallId}` : part.type;
}
