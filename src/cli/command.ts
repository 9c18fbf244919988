/** What a command is made of. To add one, write a file in commands/ and name it in the table in main.ts. */
import { harmless } from "./text.js";

export interface Option {
  /** How the help names its value. An option without one is a flag. */
  readonly value?: string;
  readonly help: string;
}

type Options = Record<string, Option>;

type Values<Declared extends Options> = {
  readonly [Name in keyof Declared]?: Declared[Name] extends { value: string } ? string : boolean;
};

export interface Command<Declared extends Options = Options> {
  /** The names of its arguments. Optional ones come last, in brackets. */
  readonly parameters: readonly string[];
  readonly summary: string;
  readonly options: Declared;
  /** Gets the right number of arguments. Resolves to what is printed. */
  run(args: string[], options: Values<Declared>): Promise<string>;
}

/** Only there to infer the types of the options. */
export function command<Declared extends Options>(definition: Command<Declared>): Command<Declared> {
  return definition;
}

export const owner = { value: "OWNER", help: "Only this owner's sessions" };
export const json = { help: "Print JSON" };

export class UsageError extends Error {}

/** Reports a failure, and lets the command go on. */
export function complain(message: string): void {
  console.error(`hustle: ${harmless(message)}`);
  process.exitCode = 1;
}
