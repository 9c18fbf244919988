/** Searches and reads one loop's whole history. It writes no record and calls no model. */
import type { z } from "zod";
import type { Entry } from "../../conversation/history.js";
import * as is from "../../definition/options.js";
import { AdmissionError } from "../../errors.js";
import { breathe, ignore } from "../../support/async.js";
import type { Message } from "../../transcript/message.js";
import { safeCut } from "../../transcript/text.js";
import { ranked } from "./rank.js";
import { passageAt, placeOf } from "./search-index.js";
import { Shelf } from "./shelf.js";
import { phrasesOf } from "./terms.js";
import { recallText } from "./text.js";

const MAX_MATCHES = 8;
const MAX_TRIED = 64;
const EXCERPT = 600;
const PAGE = 8000;

interface Found {
  position: number;
  role: Message["role"];
  /** On a user-role message that the user did not write. */
  origin?: "host";
  /** Where in the message's text this part starts. */
  offset: number;
}

export interface RecallMatch extends Found {
  excerpt: string;
}

export interface RecallPage extends Found {
  text: string;
  /** Absent on the last page. */
  nextOffset?: number;
}

export interface RecallSource {
  /** The whole history as it is now. `known` is what it gave last, and spares a read of the store. */
  entries(known: readonly Entry[]): Promise<readonly Entry[]>;
  toolName(): string | undefined;
}

const count = is.wholeNumber(0, Number.MAX_SAFE_INTEGER);
const searchRequest = is.options({ query: is.text(1000) });
const pageRequest = is.options({ position: count, offset: count.default(0) });

export class Recall {
  readonly #source: RecallSource;
  readonly #shelf = new Shelf();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(source: RecallSource) {
    this.#source = source;
  }

  answer(request: object): Promise<RecallMatch[] | RecallPage> {
    const { query, position } = { ...request } as Record<string, unknown>;
    const isPage = query === undefined && position !== undefined;
    const parsed = is.parseArguments<z.ZodType<{ query: string } | { position: number; offset: number }>>(
      isPage ? pageRequest : searchRequest,
      request,
    );
    const answer = this.#queue.then(async () => {
      this.#shelf.keep();
      try {
        this.#shelf.entries = await this.#source.entries(this.#shelf.entries);
        return "query" in parsed
          ? await this.#search(parsed.query)
          : this.#page(parsed.position, parsed.offset);
      } finally {
        this.#shelf.clearLater();
      }
    });
    this.#queue = answer.catch(ignore);
    return answer;
  }

  async #search(query: string): Promise<RecallMatch[]> {
    const index = await this.#shelf.index((message) => this.#textOf(message));
    const matches: RecallMatch[] = [];
    let tried = 0;
    for (const { row, phrases } of ranked(await index.find(phrasesOf(query)))) {
      if (matches.length === MAX_MATCHES || ++tried > MAX_TRIED) break;
      await breathe();
      const { position, offset } = placeOf(row);
      const entry = this.#shelf.at(position)!;
      const text = this.#textOf(entry.message);
      const place = offset + index.locate(passageAt(text, offset), phrases);
      const { part: excerpt, from } = partOf(
        text,
        Math.min(place - EXCERPT / 4, text.length - EXCERPT),
        EXCERPT,
      );
      // A file that was read twice would otherwise take two places.
      const isKnown = matches.some((match) => match.position === position || match.excerpt === excerpt);
      if (!isKnown) matches.push({ ...found(entry, from), excerpt });
    }
    return matches;
  }

  #page(position: number, offset: number): RecallPage {
    const entry = this.#shelf.at(position);
    if (!entry) {
      throw new AdmissionError("invalid_input", `This loop has no message at position ${position}`);
    }
    const text = this.#textOf(entry.message);
    if (offset > text.length) {
      throw new AdmissionError("invalid_input", `That message has only ${text.length} characters`);
    }
    const { part, from } = partOf(text, offset, PAGE);
    const nextOffset = from + part.length;
    return { ...found(entry, from), text: part, ...(nextOffset < text.length && { nextOffset }) };
  }

  #textOf(message: Message): string {
    return recallText(message, this.#source.toolName());
  }
}

function found({ position, message: { role }, origin }: Entry, offset: number): Found {
  return { position, role, ...(role === "user" && origin === "host" && { origin }), offset };
}

function partOf(text: string, start: number, length: number): { part: string; from: number } {
  const from = safeCut(text, Math.max(0, start));
  return { part: text.slice(from, safeCut(text, from + length)), from };
}
