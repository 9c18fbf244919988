/** The shell's part of a proof: lists, pipes, groups, `cd` and redirections. All other syntax is unproven. */
import { resolve } from "node:path";
import { parse, type Command, type Redirection, type SyntaxNode } from "unbash";
import { statOf } from "../../../../evidence/workspace/paths.js";
import type { Environment } from "../findings.js";
import { claimProgram } from "./program.js";
import { must, type Reach } from "./reach.js";
import { argumentOf, literalOf } from "./words.js";

const MAX_LENGTH = 10_000;
const MAX_COMMANDS = 100;
const MAX_FOLDERS = 8;

/** Parsers disagree over control characters and continued lines. */
const TREACHEROUS = /(?![\t\n])[\p{Cc}\p{Cs}]|\\\n|\\$/u;
const ONLY_OPERATORS = /^[ \t\n;&|(){}]*$/;
/** Variables that change how the shell, or a program in the table, reads a command. */
const MEDDLING = /^(?:BASH_ENV|BASH_FUNC_.*|BASHOPTS|SHELLOPTS|GLOBIGNORE|GREP_OPTIONS|RIPGREP_CONFIG_PATH)$/;

/** Claims all that `text` reaches, and throws unless it only reads. */
export function claimCommand(
  text: string,
  folder: string | undefined,
  environment: Environment,
  reach: Reach,
): void {
  must(process.platform !== "win32" && !environment.names.some((name) => MEDDLING.test(name)));
  must(text.length <= MAX_LENGTH && !TREACHEROUS.test(text));
  const script = parse(text);
  must(!script.errors?.length && script.commands.length > 0);
  const shell = new Shell(text, environment, reach);
  // That the tool starts in `folder` is a guess from an argument's name, so the proof holds either way.
  shell.run(script, folder === undefined ? [reach.root] : [reach.root, shell.enter(reach.root, folder)]);
  shell.skipTo(text.length);
}

/** Every folder that the shell may be in. */
type Folders = readonly string[];

class Shell {
  readonly #text: string;
  readonly #environment: Environment;
  readonly #reach: Reach;
  #understoodTo = 0;
  #commands = 0;

  constructor(text: string, environment: Environment, reach: Reach) {
    this.#text = text;
    this.#environment = environment;
    this.#reach = reach;
  }

  /** Returns where the shell may be after `node`, if not still where it was because a `cd` failed. */
  run(node: SyntaxNode, folders: Folders): Folders {
    switch (node.type) {
      case "Script":
      case "CompoundList":
        return node.commands.reduce((at, next) => union(at, this.run(next, at)), folders);
      case "Statement":
        must(!node.background);
        return this.run(node.command, folders);
      case "AndOr": {
        let now = folders;
        let ever = folders;
        for (const [index, command] of node.commands.entries()) {
          now = this.run(command, node.operators[index - 1] === "||" ? ever : now);
          ever = union(ever, now);
          if (node.operators[index - 1] === "||") now = ever;
        }
        return ever;
      }
      case "Pipeline":
        // zsh runs the last command in the shell itself.
        return node.commands.reduce((at, next) => union(at, this.run(next, folders)), folders);
      case "Subshell":
        this.run(node.body, folders);
        return folders;
      case "BraceGroup":
        return this.run(node.body, folders);
      default:
        must(node.type === "Command");
        return this.#command(node, folders);
    }
  }

  /** The parser is tolerant, so the proof checks that it passed over nothing but operators. */
  skipTo(position: number): void {
    must(
      position >= this.#understoodTo && ONLY_OPERATORS.test(this.#text.slice(this.#understoodTo, position)),
    );
    this.#understoodTo = position;
  }

  /** Through a link, or above a root that it knows by a link, the shell's idea of ".." would part from the system's. */
  enter(folder: string, path: string): string {
    const { real } = this.#reach.names(folder, path);
    must(statOf(real)?.isDirectory() && real === resolve(folder, path) && !path.startsWith("~"));
    must(!this.#reach.climbsOut(folder, path));
    return real;
  }

  #command({ name, prefix, suffix }: Command, folders: Folders): Folders {
    must(name && prefix.length === 0 && ++this.#commands <= MAX_COMMANDS);
    for (const { pos, end } of [name, ...suffix]) {
      this.skipTo(pos);
      this.#understoodTo = end;
    }
    const program = literalOf(name);
    if (program === "cd") {
      const [target, ...rest] = suffix;
      must(target?.type === "Word" && rest.length === 0 && !this.#environment.names.includes("CDPATH"));
      must(/^[^-+]/.test(literalOf(target)));
      return folders.map((folder) => this.enter(folder, target.value));
    }
    for (const folder of folders) {
      const args = suffix.flatMap((item, index) => {
        if (item.type === "Word") return [argumentOf(item, folder, this.#reach)];
        must(item.type !== "Assignment");
        this.#redirect(item, folder, index === suffix.length - 1);
        return [];
      });
      claimProgram(program, args, { folder, reach: this.#reach, environment: this.#environment });
    }
    return folders;
  }

  #redirect(redirect: Redirection, folder: string, isLast: boolean): void {
    must(redirect.type === "Redirect" && redirect.target);
    const { operator, pos, target } = redirect;
    must(/^[012]?[<>&]+[ \t]*$/.test(this.#text.slice(pos, target.pos)));
    const path = literalOf(target);
    if (operator === ">&") must(path === "1" || path === "2");
    // To dash, "&>" ends a command, and the next word starts another.
    else if (path === "/dev/null") must([">", ">>", "<"].includes(operator) || (operator === "&>" && isLast));
    else must(operator === "<" && this.#reach.reads(folder, path));
  }
}

function union(some: Folders, others: Folders): Folders {
  const all = [...new Set([...some, ...others])];
  must(all.length <= MAX_FOLDERS);
  return all;
}
