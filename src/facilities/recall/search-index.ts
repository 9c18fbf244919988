/** SQLite's full-text search, in memory and off the JavaScript heap. It holds terms only, and no step of it is long. */
import { createRequire } from "node:module";
import type Sqlite from "better-sqlite3";
import { DefinitionError, messageOf } from "../../errors.js";
import { breathe } from "../../support/async.js";
import { packageFile } from "../../support/package-file.js";
import type { Hits } from "./rank.js";
import { indexTextOf } from "./terms.js";

/** A long message is ranked by its best passage. Passages overlap, so that no name is cut in two. */
const PASSAGE = 2000;
const OVERLAP = 200;
const PASSAGES_PER_MESSAGE = 1 << 20;
const CHARACTERS_PER_TURN = 12_000;
/** A row costs about as much as this many characters. */
const ROW_CHARACTERS = 100;
/** A phrase that is in more passages than this tells little, and only the newest are scored for it. */
const MAX_ROWS = 1000;

/** About a line, ending with a word. */
const LINE = /[^]{1,100}\S{0,30}/gu;

const TABLE = `USING fts5(
  terms, content='', contentless_delete=1, tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'")`;
const SCHEMA = `CREATE VIRTUAL TABLE passages ${TABLE}; CREATE VIRTUAL TABLE lines ${TABLE}`;

export class SearchIndex {
  readonly #database = openDatabase();
  readonly #insert = this.#database.prepare("INSERT INTO passages(rowid, terms) VALUES (?, ?)");
  readonly #delete = this.#database.prepare("DELETE FROM passages WHERE rowid >= ? AND rowid < ?");
  readonly #match = this.#database
    .prepare<[string], [row: number, rank: number]>(
      `SELECT rowid, rank FROM passages WHERE passages MATCH ? ORDER BY rowid DESC LIMIT ${MAX_ROWS}`,
    )
    .raw();
  readonly #insertLine = this.#database.prepare("INSERT INTO lines(rowid, terms) VALUES (?, ?)");
  readonly #firstLine = this.#database
    .prepare<[string], number>("SELECT rowid FROM lines WHERE lines MATCH ? ORDER BY rowid LIMIT 1")
    .pluck();
  #added = 0;
  #spent = 0;

  async add(position: number, text: string): Promise<void> {
    for (let at = 0; at * PASSAGE < text.length; at++) {
      const passage = passageAt(text, at * PASSAGE);
      this.#begin();
      this.#insert.run(BigInt(position * PASSAGES_PER_MESSAGE + at), indexTextOf(passage));
      this.#added++;
      await this.#spend(passage.length);
    }
  }

  async remove(position: number): Promise<void> {
    this.#begin();
    this.#delete.run(BigInt(position * PASSAGES_PER_MESSAGE), BigInt((position + 1) * PASSAGES_PER_MESSAGE));
    await this.#spend(0);
  }

  /** Each phrase is looked up in a turn of its own. */
  async find(phrases: readonly string[]): Promise<Hits> {
    const hits = new Map<string, Map<number, number>>();
    for (const phrase of phrases) {
      await this.#endTurn();
      const rows = this.#match.all(`"${phrase}"`);
      // BM25 alone lets a short message outweigh any long one. Holding the phrase at all earns a floor, as in BM25+.
      const floor = rows.length < MAX_ROWS ? Math.log(1 + this.#added / rows.length) : 0;
      hits.set(phrase, new Map(rows.map(([row, rank]) => [row, floor - rank / 2])));
    }
    await breathe();
    return hits;
  }

  /** At most two lines before the first of `phrases` that `passage` has. Only SQLite knows which forms match. */
  locate(passage: string, phrases: readonly string[]): number {
    const lines = [...passage.matchAll(LINE)];
    this.#database.exec("BEGIN");
    try {
      for (const [at, { 0: line, index }] of lines.entries()) {
        this.#insertLine.run(BigInt(index), indexTextOf(line + (lines[at + 1]?.[0] ?? "")));
      }
      return phrases.map((phrase) => this.#firstLine.get(`"${phrase}"`)).find((at) => at !== undefined) ?? 0;
    } finally {
      this.#database.exec("ROLLBACK");
    }
  }

  close(): void {
    this.#database.close();
  }

  #begin(): void {
    if (!this.#database.inTransaction) this.#database.exec("BEGIN");
  }

  async #spend(characters: number): Promise<void> {
    if ((this.#spent += characters + ROW_CHARACTERS) >= CHARACTERS_PER_TURN) await this.#endTurn();
  }

  #endTurn(): Promise<void> {
    if (this.#database.inTransaction) this.#database.exec("COMMIT");
    this.#spent = 0;
    return breathe();
  }
}

export function placeOf(row: number): { position: number; offset: number } {
  return { position: Math.floor(row / PASSAGES_PER_MESSAGE), offset: (row % PASSAGES_PER_MESSAGE) * PASSAGE };
}

export function passageAt(text: string, offset: number): string {
  return text.slice(offset, offset + PASSAGE + OVERLAP);
}

/** Loaded on first use and out of a bundler's sight, so that a program without recall needs no native binary. */
function openDatabase(): Sqlite.Database {
  try {
    const Database = createRequire(packageFile("index.js"))("better-sqlite3") as typeof Sqlite;
    return new Database(":memory:").exec(SCHEMA);
  } catch (error) {
    const [cause] = messageOf(error).split("\n");
    throw new DefinitionError(
      "recall",
      `needs better-sqlite3 and its binary; see docs/installing.md. ${cause}`,
    );
  }
}
