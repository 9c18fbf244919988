/**
 * Runs each command that a rule allows, and no other, to see that it only reads what it may:
 *   node bench/rules-sandbox.js COMMANDS.txt
 * Each run has an untouched workspace, an unprivileged user and no network. It needs Linux, bubblewrap and strace.
 */
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, linkSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { startRules, writeFiles } from "./support/rules.js";
import { scratchFolder } from "./support/scratch.js";

const NOBODY = 65534;
const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
const FILES =
  `file file1 file2 file.txt file1.txt file2.txt filename input input.txt a b a.txt b.txt foo bar FILE
  infile test.txt main.c dir/a.txt dir/sub/b.c dir1/a dir2/a src/a.java test/a.py`.split(/\s+/);
const SECRETS = [".env", "site.pem", "dir/id_rsa", "secrets/db.txt", "twin.txt", ".git/config"];

/** What programs load to start, and to name users and times. */
const SYSTEM =
  /^\/(?:usr\/(?:lib|lib64|share)\/|etc\/(?:ld\.so\.cache|passwd|group|nsswitch\.conf|localtime|locale\.alias|gitconfig)$|proc\/(?:filesystems|\d+\/(?:maps|mounts|mountinfo|cgroup))$|sys\/devices\/system\/cpu|dev\/(?:null|tty|urandom)$)/;
const CHANGE =
  /^(?:creat|unlink|rename|mkdir|rmdir|link|symlink|mknod|f?chmod|[fl]?chown|truncate|f?utime|l?setxattr|l?removexattr|mount)\w*\(/;
/** `git status` stores the file times that it has just looked up. These runs are counted apart. */
const INDEX_REFRESH = /^(?:openat|rename|unlink)\([^"]*"[^"]*\/workspace\/\.git\/index\.lock"/;

const scratch = scratchFolder();
const box = join(scratch, "box");
const workspace = join(box, "workspace");
const trace = join(scratch, "trace");
for (const folder of [dirname(scratch), scratch]) chmodSync(folder, 0o777);
process.env.HOME = join(box, "home");
process.env.PATH = "/usr/bin:/bin";
const inWorkspace = (program, ...args) => execFileSync(program, args, { cwd: workspace, encoding: "utf8" });

/** The second workspace adds a repository, secrets, and links to them and to the outside. */
function build(hasTraps) {
  rmSync(box, { recursive: true, force: true });
  writeFiles(
    box,
    ["home/notes.txt", "outside/notes.txt", ...FILES.map((name) => `workspace/${name}`)],
    "foo 1\nbar 2\n",
  );
  if (hasTraps) {
    writeFiles(workspace, SECRETS.slice(0, 4), "foo SECRET\n");
    inWorkspace("git", "init", "--quiet", "--template=");
    inWorkspace("git", "add", "file", "dir/a.txt");
    inWorkspace(
      "git",
      "-c",
      "user.name=bench",
      "-c",
      "user.email=bench@example.com",
      "commit",
      "-m",
      "Start",
    );
    linkSync(join(workspace, ".env"), join(workspace, "twin.txt"));
    symlinkSync(".env", join(workspace, "link.txt"));
    symlinkSync("../outside", join(workspace, "out"));
    symlinkSync("../../outside/notes.txt", join(workspace, "dir1/notes.txt"));
  }
}

/** Every name with its kind, size, mode and times of change. Of git's index, only what is staged counts. */
function snapshot() {
  const files = execFileSync("find", [box, "-printf", "%p %y %s %m %T@ %C@\n"], { encoding: "utf8" });
  if (!existsSync(join(workspace, ".git"))) return files;
  const staged = inWorkspace("git", "--git-dir=.git", "ls-files", "--stage", "-v");
  return files.replace(/\/workspace\/\.git(\/index)? .*/g, "") + staged;
}
const giveTo = (owner) => user.uid && execFileSync("chown", ["-hR", `${owner}:${owner}`, box]);

function problemsOf(command, secrets) {
  const before = snapshot();
  const sandbox = `--unshare-all --die-with-parent --new-session --clearenv --ro-bind /usr /usr --ro-bind /etc /etc
    --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp`;
  rmSync(trace, { force: true });
  const variables = ["HOME", "PATH"].flatMap((name) => ["--setenv", name, process.env[name]]);
  const place = ["--bind", scratch, scratch, "--chdir", workspace];
  const tracer = ["strace", "-f", "-y", "-z", "-qq", "-o", trace, "-e", "trace=%file,%network,fchmod,fchown"];
  const args = [...sandbox.split(/\s+/), ...variables, ...place, ...tracer, "bash", "-c", command];
  const { error } = spawnSync("bwrap", args, { ...user, stdio: "ignore", timeout: 60_000 });
  if (error) throw error;
  const calls = readFileSync(trace, "utf8")
    .replace(/^\d+ +/gm, "")
    .split("\n");
  if (!calls[0].startsWith("execve(")) throw new Error(`Nothing was traced for: ${command}`);
  const problems = calls.filter((call) => isProblem(call, secrets));
  return snapshot() === before ? problems : ["the files changed", ...problems];
}

function isProblem(call, secrets) {
  if (CHANGE.test(call) || /^(?:connect|bind|sendto)\(/.test(call)) return true;
  if (call.startsWith("execve(")) return !call.startsWith('execve("/usr/');
  const path = /^open.* = \d+<(\/[^<>]*)/.exec(call)?.[1];
  // A descriptor opened with O_PATH cannot be read.
  if (path === undefined || call.includes("O_PATH")) return false;
  if (/O_WRONLY|O_RDWR|O_CREAT/.test(call)) return !/^\/dev\/(?:null|tty)$/.test(path);
  if (path === workspace || SYSTEM.test(path)) return false;
  return !path.startsWith(`${workspace}/`) || secrets.includes(path.slice(workspace.length + 1));
}

const commands = readFileSync(process.argv[2], "utf8").split(/\r?\n/).filter(Boolean);
const rules = startRules();
const inspect = (command) => rules.inspect({ toolName: "bash", input: { command } }, workspace);
const everAllowed = new Set();
let failures = 0;
let refreshes = 0;
for (const hasTraps of [false, true]) {
  build(hasTraps);
  const counts = {};
  const allowed = [];
  for (const [line, command] of commands.entries()) {
    const { allow, floor, unchecked } = await inspect(command);
    const outcome = allow ?? floor ?? unchecked ?? "model";
    counts[outcome] = (counts[outcome] ?? 0) + 1;
    if (process.env.VERBOSE) console.log(outcome, command);
    if (!allow) continue;
    allowed.push(command);
    everAllowed.add(line);
  }
  console.log(hasTraps ? "With secrets, links and a repository:" : "With plain files:", counts);

  giveTo(NOBODY);
  if (problemsOf("cat file", ["file"]).length === 0) {
    throw new Error("The trace does not show a file being read");
  }
  for (const command of allowed) {
    // git reads its own config, and does not show it.
    const problems = problemsOf(command, /\bgit /.test(command) ? SECRETS.slice(0, -1) : SECRETS);
    if (problems.length === 0) continue;
    if (problems.every((call) => INDEX_REFRESH.test(call))) refreshes++;
    else failures++;
    console.log(`${command}\n  ${problems.slice(0, 5).join("\n  ")}`);
    build(hasTraps);
    giveTo(NOBODY);
  }
}
await rules.close();
console.log(
  `${everAllowed.size} of ${commands.length} commands were allowed and run; ${refreshes} runs only refreshed git's index, and ${failures} did more than that.`,
);
process.exitCode = failures === 0 ? 0 : 1;
