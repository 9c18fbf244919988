/** The floor's part on handing a secret file to a network program. */
import { relative, resolve } from "node:path/posix";
import { MAX_PATH_LENGTH, realOf } from "../../../../evidence/workspace/paths.js";
import { isSecret } from "../../../../evidence/workspace/secrets.js";
import { names } from "../names.js";
import type { Call } from "./calls.js";
import { UNKNOWN } from "./expander.js";
import type { Places } from "./places.js";

const NETWORK =
  names(`curl wget nc ncat netcat socat telnet ssh scp sftp rsync ftp lftp http https xh mail mailx
  sendmail mutt rclone aws gsutil gcloud`);
/** Options whose value is a file that a network program uses or fills, but does not send. */
const UNSENT =
  /^(?:-[ioOFEe]|--(?:cacert|cert|key|output|netrc-file|ssl|ssl-\w+|verify|rsh)|-cert|-key|-CAfile)$/;
/** Programs that show no local file's content, and those whose first operand is a pattern. */
const SHOWS_NO_CONTENT = names("echo printf ls stat test [ rm touch chmod source . export cd wc ssh");
const PATTERN_FIRST = names("grep egrep rg sed awk jq");
const COPIERS = names("scp rsync rclone aws gsutil gcloud");

const REMOTE = /^[^/]+:/;

const SOCKET = /^\/dev\/(?:tcp|udp)\//;

/** How curl and wget are told to send a file. Each is tried on an argument with the one before it. */
const UPLOADS = [
  /^(?:-[a-zA-Z]*T|--upload-file|--(?:post|body)-file) (.+)/,
  /^\S* (?:-[a-zA-Z]*?T|--(?:post|body)-file=)(.+)/,
  /^-\S+ (?:[\w.[\]-]*=?@|[\w.[\]-]+=<)"?([^;"]+)/,
  /^\S* -[\w[\]-]+=?@([^;]+)/,
];

export function sendsSecret(calls: readonly Call[], places: Places): boolean {
  let lastSecret = -1;
  return calls.slice(0, calls.findLastIndex(sends) + 1).some((call, index) => {
    const paths = [...call.inputs, ...shownBy(call)].map((path) => resolve(call.folder, path));
    if (paths.some((path) => isSecretPath(path, places))) lastSecret = index;
    return sends(call) && lastSecret >= call.fedFrom;
  });
}

function sends({ program, args, outputs }: Call): boolean {
  if (program === "gh") return /^(?:gist|release) (?:create|upload)$/.test(args.slice(0, 2).join(" "));
  if (program === "openssl") return args[0] === "s_client";
  return NETWORK.has(program) || outputs.some((path) => SOCKET.test(path));
}

/** The files whose content a call prints or sends. */
function shownBy({ program, args, startsAnother }: Call): string[] {
  if (startsAnother || SHOWS_NO_CONTENT.has(program)) return [];
  if (program === "curl" || program === "wget") {
    return args.flatMap((arg, at) =>
      UPLOADS.flatMap((form) => form.exec(`${args[at - 1] ?? ""} ${arg}`)?.[1] ?? []),
    );
  }
  const isUnsent = (at: number) =>
    (NETWORK.has(program) || args[0] === "s_client") && UNSENT.test(args[at - 1] ?? "");
  const operands = args.filter(
    (arg, at) => !arg.startsWith("-") && !isUnsent(at) && args[at - 1] !== "--exclude",
  );
  if (COPIERS.has(program)) {
    const target = operands.findLastIndex(
      (arg) => REMOTE.test(arg) || (program === "scp" && arg === UNKNOWN),
    );
    return operands.filter((arg, at) => at < target && !REMOTE.test(arg));
  }
  const files = operands.slice(PATTERN_FIRST.has(program) ? 1 : 0).filter((arg) => !arg.includes("://"));
  return files.map((arg) => arg.replace(/^(?:if=|file:|open:|\w*=?@)/i, ""));
}

function isSecretPath(path: string, { root, home }: Places): boolean {
  if (path.length > MAX_PATH_LENGTH) return false;
  return [path, realOf(path)].some((at) => {
    const base = [root, home].find((folder) => folder !== undefined && at.startsWith(`${folder}/`)) ?? "/";
    const name = relative(base, at).replace(/\*$/, "");
    if (at === root || name === "" || name.endsWith(".pub")) return false;
    // A folder such as .ssh is secret by what it holds.
    return isSecret(name) || isSecret(`${name.replace(/\/$/, "")}/any`);
  });
}
