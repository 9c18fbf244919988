/**
 * The programs that a rule may allow, with the options that neither write, start a program, follow links out of a
 * tree nor name a file. An option is listed only if GNU and BSD agree on whether it takes a value, or one refuses it.
 */

export interface Options {
  /** Options that stand alone. "-0" stands for any number, as in `head -20`. A trailing "=" allows an attached value. */
  readonly flags?: string;
  /** Options that take a value. */
  readonly valued?: string;
}

export interface Program extends Options {
  /** What it shows of the files that its operands name: their content, a folder's entries, names, or nothing. */
  readonly shows: "content" | "entries" | "names" | "nothing";
  /** The options with which it enters folders, or `true` if it always does. */
  readonly recurses?: string | true;
  /** The form of a first operand that is a pattern or a script. */
  readonly script?: RegExp;
  /** The options that give the script instead. */
  readonly scriptOptions?: string;
  /** The form of every operand. */
  readonly operand?: RegExp;
  readonly maxOperands?: number;
  /** No argument, whatever it starts with, can make it do more. */
  readonly hasNoOptions?: true;
}

const ANYTHING = /^/;

// No bracket holds a slash or a backslash, since seds differ on where such a pattern ends.
const SED_TEXT = /(?:[^/\\[\n]|\\[^\n]|\[\^?[\w .,;-]+\])*/.source;
const SED_ADDRESS = `(?:\\d+|\\$|/${SED_TEXT}/)`;
const SED_COMMAND = `(?:${SED_ADDRESS}(?:,(?:${SED_ADDRESS}|\\+\\d+))?)?(?:[pdq=]|s/${SED_TEXT}/${SED_TEXT}/[gp]*)`;
/** Prints, deletes, quits or substitutes. `w`, `r` and `e` touch files or run commands. */
const SED_SCRIPT = new RegExp(`^${SED_COMMAND}(?:; ?${SED_COMMAND})*;?$`);
/** Prints fields. */
const AWK_SCRIPT = /^\{ ?print(?: \$(?:\d+|NF)(?:, ?\$(?:\d+|NF))*)?;? ?\}$/;

const SEARCH_FLAGS = `-F -P -i -v -w -x -c -l -o -q -n -H -a -b --fixed-strings --ignore-case --invert-match
  --word-regexp --line-regexp --count --files-with-matches --files-without-match --only-matching --quiet
  --line-number --with-filename --no-filename --no-messages --text --null`;
const SEARCH_VALUED = "-e -m -A -B -C --regexp --max-count --after-context --before-context";

const endOfFile: Program = { shows: "content", flags: "-0 -q -v --quiet", valued: "-n -c --lines --bytes" };
const checksum: Program = { shows: "content", flags: "-b -t" };

export const PROGRAMS: Readonly<Record<string, Program>> = {
  cat: { shows: "content", flags: "-A -b -e -E -n -s -t -T -v --number" },
  head: endOfFile,
  tail: endOfFile,
  wc: { shows: "content", flags: "-c -l -L -m -w --bytes --chars --lines --words" },
  nl: { shows: "content", valued: "-b -i -n -s -v -w" },
  rev: { shows: "content" },
  fold: { shows: "content", flags: "-b -s", valued: "-w --width" },
  cut: { shows: "content", flags: "-s --complement", valued: "-b -c -d -f --delimiter --fields" },
  paste: { shows: "content", flags: "-s", valued: "-d" },
  column: { shows: "content", flags: "-t -x", valued: "-s -c" },
  od: { shows: "content", flags: "-a -b -c -d -o -v -x", valued: "-A -j -N -t" },
  sort: {
    shows: "content",
    flags: "-b -d -f -g -h -M -n -r -s -u -V -z --numeric-sort --reverse --unique",
    valued: "-k -t --key --field-separator",
  },
  // A second operand is its output.
  uniq: { shows: "content", flags: "-c -d -i -u --count", valued: "-f -s -w", maxOperands: 1 },
  comm: { shows: "content", flags: "-1 -2 -3" },
  join: { shows: "content", flags: "-i", valued: "-1 -2 -a -e -j -t -v" },
  cmp: { shows: "content", flags: "-b -l -s" },
  // Given a folder, it reads files in it even without -r.
  diff: {
    shows: "content",
    recurses: true,
    flags: "-a -b -B -c -i -N -p -q -r -s -u -w -y --brief --recursive --side-by-side --unified= --color=",
    valued: "-U -W",
  },
  md5sum: checksum,
  sha1sum: checksum,
  sha256sum: checksum,
  grep: {
    shows: "content",
    script: ANYTHING,
    scriptOptions: "-e --regexp",
    recurses: "-r -R --recursive",
    flags: `${SEARCH_FLAGS} -0 -E -G -h -I -L -r -R -s -z --extended-regexp --perl-regexp --recursive --color=`,
    valued: `${SEARCH_VALUED} --include --exclude --exclude-dir`,
  },
  rg: {
    shows: "content",
    script: ANYTHING,
    scriptOptions: "-e --regexp",
    recurses: true,
    flags: `${SEARCH_FLAGS} -I -N -s -S -u -U --hidden --no-ignore --no-heading --heading --smart-case --multiline`,
    valued: `${SEARCH_VALUED} -g -t -T -M --glob --type --type-not --context --color --max-depth --max-columns`,
  },
  sed: { shows: "content", script: SED_SCRIPT, scriptOptions: "-e", flags: "-n -E -r --quiet", valued: "-e" },
  awk: { shows: "content", script: AWK_SCRIPT, valued: "-F" },

  ls: {
    shows: "entries",
    recurses: "-R --recursive",
    flags: `-1 -a -A -c -C -d -F -g -G -h -i -k -l -m -n -o -p -r -R -s -S -t -u -U -x --all --almost-all
      --directory --human-readable --recursive --reverse --full-time --group-directories-first --color=`,
  },
  du: {
    shows: "names",
    recurses: true,
    flags: "-a -b -c -h -k -m -s -x --summarize --human-readable --apparent-size",
    valued: "-d --max-depth",
  },
  stat: { shows: "names", valued: "-c --format --printf" },
  readlink: { shows: "names", flags: "-f -n" },
  realpath: { shows: "names" },

  echo: { shows: "nothing", hasNoOptions: true },
  pwd: { shows: "nothing", flags: "-L -P", maxOperands: 0 },
  true: { shows: "nothing" },
  false: { shows: "nothing" },
  tr: { shows: "nothing", flags: "-c -C -d -s" },
  basename: { shows: "nothing", flags: "-a", valued: "-s" },
  dirname: { shows: "nothing" },
  // Any other operand sets the clock.
  date: { shows: "nothing", flags: "-u -R --utc", operand: /^\+/ },
};

/** `find` has a grammar of its own. These are its operators, and the tests and actions that only look. */
export const FIND = {
  flags: `( ) ! -not -a -and -o -or -print -print0 -ls -prune -quit -empty -true -false -depth -daystart -xdev
    -mount -nouser -nogroup`,
  valued: `-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -type -size -perm -links
    -inum -user -group -uid -gid -maxdepth -mindepth -mtime -atime -ctime -mmin -amin -cmin -newermt -printf`,
  /** Tests that compare with a file. */
  withFile: "-newer -anewer -cnewer -samefile",
  /** The programs that `-exec` may start on what is found. */
  runs: "cat grep head tail wc ls stat md5sum sha1sum sha256sum",
};

export interface GitCommand extends Options {
  /** What its operands may be, and whether it shows the content of the files that changed. */
  readonly operands: "none" | "paths" | "revisions" | "patch";
}

const GIT_SUMMARY = "--stat= --shortstat --numstat --name-only --name-status --summary --color= --no-color";
const GIT_FORMAT = "--oneline --format= --pretty= --date= --decorate= --no-decorate --abbrev-commit";
const GIT_PATCH = `${GIT_SUMMARY} -p -w -b --patch --unified= --ignore-all-space --no-ext-diff --no-renames`;

export const GIT: Readonly<Record<string, GitCommand>> = {
  status: { operands: "paths", flags: "-s -b --short --branch --porcelain= --untracked-files= --ignored=" },
  "ls-files": {
    operands: "paths",
    flags: "-c -d -m -o -s -z --cached --modified --others --exclude-standard",
  },
  branch: { operands: "none", flags: "-a -r -v --all --remotes --list --show-current --no-color" },
  "rev-parse": { operands: "revisions", flags: "--abbrev-ref --short= --verify --show-toplevel" },
  log: {
    operands: "revisions",
    flags: `${GIT_SUMMARY} ${GIT_FORMAT} -0 --all --graph --reverse --merges --no-merges --first-parent --follow`,
    valued: "-n --max-count --since --until --author --grep",
  },
  diff: { operands: "patch", flags: `${GIT_PATCH} --cached --staged --check --quiet --exit-code` },
  show: { operands: "patch", flags: `${GIT_PATCH} ${GIT_FORMAT} -s --no-patch` },
};
