/**
 * Every program that a command may start, wherever it stands. Unlike a proof, a scan makes its best guess: it follows
 * `cd`, `for` and plain assignments in the order written, and takes every branch.
 */
import { posix } from "node:path";
import { forEachChild, parse, type Command, type For, type Redirection, type SyntaxNode } from "unbash";
import { withHome } from "../../../../evidence/workspace/paths.js";
import type { Unchecked } from "../findings.js";
import { Expander, TOP, UNKNOWN } from "./expander.js";
import { launchedBy, SHELLS } from "./launchers.js";

/** So deep that ".." does not lead from it to the root. */
export const UNKNOWN_FOLDER = `/${UNKNOWN}`.repeat(16);

const MAX_STEPS = 10_000;
const MAX_CHARACTERS = 400_000;
const MAX_DEPTH = 100;
const MAX_TURNS_OF_LOOP = 8;
/** Substitutions are mostly closed, so only a part of the worst case counts. */
const LOOKAHEAD_DISCOUNT = 5;

export interface Call {
  /** As written, and its base name. Both are empty for redirections that stand alone. */
  readonly path: string;
  readonly program: string;
  readonly args: readonly string[];
  readonly folder: string;
  /** The files of its redirections. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** The calls from this position up to its own may feed it, through a pipe or a substitution. */
  readonly fedFrom: number;
  /** Whether its arguments are a command, which follows as a call of its own. */
  readonly startsAnother: boolean;
}

interface Streams extends Pick<Call, "inputs" | "outputs" | "fedFrom"> {
  /** Here-documents and here-strings. */
  readonly texts: readonly string[];
}

/** What a command takes over from those around it. */
type Outer = Partial<Streams> | undefined;

export function operandsOf({ args }: Call): string[] {
  return args.filter((arg) => arg !== "" && !arg.startsWith("-"));
}

export function scan(
  text: string,
  root: string,
  folder: string | undefined,
  home: string,
): { calls: Call[]; unchecked: Unchecked | undefined } {
  const scanner = new Scanner(root, home);
  try {
    if (folder !== undefined) scanner.enter(withHome(folder, home));
    scanner.script(text, undefined);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    scanner.unchecked = "too_large";
  }
  return scanner;
}

class Scanner {
  readonly calls: Call[] = [];
  unchecked: Unchecked | undefined;
  readonly #variables: Map<string, string>;
  readonly #expander: Expander;
  readonly #pushed: string[] = [];
  #steps = 0;
  #characters = 0;
  #depth = 0;

  constructor(folder: string, home: string) {
    this.#variables = new Map(Object.entries({ HOME: home, PWD: folder, [TOP]: folder }));
    this.#expander = new Expander(this.#variables, (characters) => this.#spend(characters));
  }

  get #folder(): string {
    return this.#variables.get("PWD")!;
  }

  enter(path: string): void {
    this.#variables.set("OLDPWD", this.#folder);
    this.#variables.set("PWD", path.includes(UNKNOWN) ? UNKNOWN_FOLDER : posix.resolve(this.#folder, path));
  }

  script(text: string, outer: Outer): void {
    // The parser may read to the end from each substitution that is never closed, and cannot be stopped.
    this.#spend((text.split(/[$<>]\(/).length * text.length) / LOOKAHEAD_DISCOUNT);
    this.#visit(parse(text), outer);
  }

  #spend(characters: number): void {
    this.#characters += characters;
    if (++this.#steps > MAX_STEPS || this.#characters > MAX_CHARACTERS || this.#depth > MAX_DEPTH) {
      throw new RangeError("The command is too large to scan");
    }
  }

  #visit(node: SyntaxNode, outer: Outer): void {
    this.#depth++;
    // The parser reads a substitution's text again at each level.
    this.#spend(node.type === "Script" ? node.end - node.pos : 0);
    const folder = this.#folder;
    if (node.type === "Script" && node.errors?.length) this.unchecked = "unparsed";
    if (node.type === "Command") this.#command(node, outer);
    else if (node.type === "For") this.#loop(node, outer);
    else if (node.type === "Pipeline") {
      const piped = this.#streams([], outer);
      for (const [at, command] of node.commands.entries()) this.#visit(command, at === 0 ? outer : piped);
    } else if (node.type === "Redirected") {
      const streams = this.#streams(node.redirects, outer);
      // The commands of a group share its files, and do not feed each other.
      this.#visit(node.command, { ...streams, fedFrom: outer?.fedFrom });
      node.redirects.forEach(this.#visitor(streams));
    } else forEachChild(node, this.#visitor(outer));
    if (node.type === "Assignment" && node.value.type === "Word") {
      this.#variables.set(node.name, this.#expander.textOf(node.value));
    }
    if (node.type === "Subshell" || node.type === "CommandExpansion") this.#variables.set("PWD", folder);
    this.#depth--;
  }

  #visitor(streams: Outer): (node: SyntaxNode) => void {
    return (node) => this.#visit(node, streams);
  }

  #loop({ name, wordlist = [], body }: For, outer: Outer): void {
    wordlist.forEach(this.#visitor(outer));
    const values = wordlist.flatMap((word) => this.#expander.wordsOf(word)).slice(0, MAX_TURNS_OF_LOOP);
    for (const value of values.length > 0 ? values : [UNKNOWN]) {
      this.#variables.set(name.value, value);
      this.#visit(body, outer);
    }
  }

  #command(node: Command, outer: Outer): void {
    const words = [node.name, ...node.args].flatMap((word) =>
      word?.type === "Word" ? this.#expander.wordsOf(word) : [],
    );
    const streams = this.#streams(node.redirects, outer);
    // Substitutions run first, except one that takes the command's output.
    const substitution = this.#visitor({ ...streams, inputs: [], outputs: [], texts: [] });
    forEachChild(node, (child) => takesOutput(child) || substitution(child));
    this.#call(words, streams);
    forEachChild(node, (child) => takesOutput(child) && substitution(child));
  }

  #call([path = "", ...args]: readonly string[], streams: Streams): void {
    this.#depth++;
    this.#spend(args.join(" ").length + this.#folder.length);
    // To `npx` and its kin, a name may have a version.
    const program = posix.basename(path).replace(/@.*/, "");
    const piped = () => this.#printedSince(streams.fedFrom);
    const others = launchedBy(program, args, piped);
    const call = { ...streams, path, program, args, folder: this.#folder, startsAnother: others.length > 0 };
    this.calls.push(call);
    if (program === "pushd") this.#pushed.push(this.#folder);
    if (program === "popd") this.enter(this.#pushed.pop() ?? UNKNOWN);
    if (program === "cd" || program === "pushd") {
      const target = args.find((arg) => !/^-./.test(arg)) ?? this.#variables.get("HOME")!;
      this.enter(target === "-" ? (this.#variables.get("OLDPWD") ?? UNKNOWN) : target);
    }
    for (const launched of others) {
      if (typeof launched === "string") this.script(launched, streams);
      else this.#call(launched, streams);
    }
    if (SHELLS.has(program) && args.every((arg) => /^-[^c]*$/.test(arg))) {
      for (const text of [...streams.texts, piped().join(" ")]) if (text) this.script(text, undefined);
    }
    if (SHELLS.has(program)) this.#variables.set("PWD", call.folder);
    this.#depth--;
  }

  /** The words that earlier commands in a pipe print as they stand. */
  #printedSince(position: number): string[] {
    this.#spend(this.calls.length - position);
    const printers = this.calls.slice(position).filter(({ program }) => /^(?:echo|printf)$/.test(program));
    const words = printers.flatMap(({ args }) => args.filter((arg) => !/^-[neE]+$|^%s/.test(arg)));
    this.#spend(words.join(" ").length);
    return words;
  }

  #streams(redirects: readonly Redirection[], outer: Outer): Streams {
    const { inputs = [], outputs = [], texts = [], fedFrom = this.calls.length } = outer ?? {};
    const streams = { inputs: [...inputs], outputs: [...outputs], texts: [...texts], fedFrom };
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") streams.texts.push(redirect.body.text);
      else if (redirect.target) {
        const text = this.#expander.textOf(redirect.target);
        if (redirect.type === "HereString") streams.texts.push(text);
        else streams[redirect.operator.includes(">") ? "outputs" : "inputs"].push(text);
      }
    }
    for (const path of [...streams.inputs, ...streams.outputs]) this.#spend(path.length);
    return streams;
  }
}

function takesOutput(node: SyntaxNode): boolean {
  const word = node.type === "Redirect" ? node.target : node;
  return word?.type === "Word" && word.text.startsWith(">(");
}
