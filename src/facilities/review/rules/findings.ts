/** What passes between the host and the worker that applies the rules. It is plain data. */

/** The name of the argument that holds a tool's POSIX shell command, or the path that it reads or writes. */
export type ToolShape = { readonly shell: string } | { readonly reads: string } | { readonly writes: string };

export type FloorRule = "wipes_root" | "wipes_home" | "wipes_git" | "writes_device" | "sends_secret";
export type AllowRule = "reads_file" | "read_only_command";

/** The described argument is not text; the command is past a limit; it has a syntax error; the worker failed. */
export type Unchecked = "invalid_input" | "too_large" | "unparsed" | "failed";

export interface WrittenFile {
  /** The real path: from the workspace's root, with forward slashes, or absolute if it lies outside. */
  readonly file: string;
  readonly exists: boolean;
  /** Whether writing it is known to do no more than change one plain file of the workspace. */
  readonly isOrdinary: boolean;
  readonly isSecret?: true;
}

export interface Findings {
  /** A rule that always asks. */
  readonly floor?: FloorRule;
  /** Why not all of the action was held against the floor. Without it, no `floor` means that none was found. */
  readonly unchecked?: Unchecked;
  /** What was thrown, if `unchecked` is "failed". */
  readonly error?: unknown;
  /** A rule that proves that the action only reads. Never beside `floor` or `unchecked`. */
  readonly allow?: AllowRule;
  /** With `allow`: each absolute path whose content is shown, as it is spelled and as it really is. */
  readonly shows?: readonly string[];
  readonly writes?: WrittenFile;
  /** The files that the command fills with text of its own, as by a here-document. Named as a `WrittenFile` is. */
  readonly fills?: readonly string[];
  /** The files that the command may execute or source, named as a `WrittenFile` is. */
  readonly runs?: readonly string[];
}

/** The part of the host's environment that decides what a command does. */
export interface Environment {
  readonly home: string;
  readonly path: string;
  /** Where the loader looks for libraries first. */
  readonly libraries: readonly string[];
  /** The names of all variables that are set. */
  readonly names: readonly string[];
}

export interface Subject {
  readonly kind: "shell" | "reads" | "writes";
  /** The command or the path. */
  readonly text: string;
  /** The folder that another argument names as the one to start in. */
  readonly folder: string | undefined;
  /** Whether some other argument may change what the tool does. */
  readonly hasUnknownArguments: boolean;
  readonly hasWorkspace: boolean;
  readonly environment: Environment;
}

export interface Script {
  readonly file: string;
  /** Absent if it cannot be shown whole: it is too long, binary, secret, outside the workspace or closed to the reviewer. */
  readonly text?: string;
}
