import type { Word, WordPart } from "unbash";

/** Stands for text that is known only when the command runs. */
export const UNKNOWN = "…";

/** The key under which the top of the repository is kept among the variables. */
export const TOP = "git rev-parse --show-toplevel";

/** A guess at what words expand to. Globs stay as they are written. */
export class Expander {
  readonly #variables: ReadonlyMap<string, string>;
  readonly #spend: (characters: number) => void;

  /** `spend` hears of all text that is made, since variables can double it again and again. */
  constructor(variables: ReadonlyMap<string, string>, spend: (characters: number) => void) {
    this.#variables = variables;
    this.#spend = spend;
  }

  /** The first pair of braces is expanded, and a word that is one bare variable is split. */
  wordsOf(word: Word): string[] {
    const text = this.textOf(word);
    if (/^\$\{?\w+\}?$/.test(word.text)) return text.split(/\s+/);
    const braces = word.parts?.find((part) => part.type === "BraceExpansion")?.text;
    if (braces === undefined) return [text];
    const choices = braces.slice(1, -1).replace(/["']/g, "").split(",");
    this.#spend(choices.length * text.length);
    return choices.map((choice) => text.replace(braces, () => choice));
  }

  textOf(word: Word): string {
    const text = word.parts?.map((part) => this.#textOfPart(part)).join("") ?? word.value;
    return /^(?:\w+=)?~/.test(word.text) ? text.replace(/~(?=\/|$)/, this.#valueOf("HOME")) : text;
  }

  #textOfPart(part: WordPart): string {
    switch (part.type) {
      case "DoubleQuoted":
      case "LocaleString":
        return part.parts.map((child) => this.#textOfPart(child)).join("");
      case "SimpleExpansion":
        return this.#valueOf(part.text.slice(1));
      case "ParameterExpansion":
        return this.#valueOf(part.parameter);
      case "CommandExpansion": {
        const command = part.text.replace(/^(?:\$\(|`)|[)`]$/g, "");
        if (/^git rev-parse --(?:absolute-)?git-dir$/.test(command)) return `${this.#valueOf(TOP)}/.git`;
        return command === "pwd" ? this.#valueOf("PWD") : command === TOP ? this.#valueOf(TOP) : UNKNOWN;
      }
      case "BraceExpansion":
        return part.text;
      default:
        return "value" in part ? part.value : UNKNOWN;
    }
  }

  #valueOf(name: string): string {
    const value = this.#variables.get(name) ?? UNKNOWN;
    this.#spend(value.length);
    return value;
  }
}
