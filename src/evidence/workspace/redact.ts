/** The text that no tool shows. It takes no more than it must, since what it hides could be a command. */
import { mask } from "./mask.js";
import { withoutNamedSecrets } from "./named-secrets.js";
import { withoutTokens } from "./tokens.js";

/** Read this far beyond a cut and redact first, since half a secret may not be known for one. */
export const LOOKAHEAD_BYTES = 4096;

const KEY_HEADER = /-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/;
const KEY_BLOCK = new RegExp(`${KEY_HEADER.source}([^]*?)(?:-----END [A-Z0-9 ]{1,50}-----|$)`, "g");
/** Anything but one word of base64 to a line. */
const MORE_THAN_KEY = /[^\s\w+/=\\-]|\S[ \t]+\S/;
/** A full line of base64, with the short one that may close the key. The group is what parts the two. */
const KEY_LINE =
  /[A-Za-z0-9+/]{32,}(?:([\s"'\\][\s"'\\n+-]{0,40})[A-Za-z0-9+/]{1,31}={0,2}(?=[\s"'\\n+-]{0,40}-----END))?/g;
const KEY_NOTE = "[private key removed]";

/** JSON may escape the slashes. */
const SCHEME_END = /:\\?\/\\?\//.source;
/** A password may hold a slash or a quote. A port is no password, and neither is the code after a closing quote. */
const LOGIN = /[^\s/:"']{0,256}:(?!\d+\\?[/"'])(?:[^\s@"']|["'](?![,:+$)\]}>])){1,256}/.source;
const URL_USER = new RegExp(
  `(${SCHEME_END})(?!git@)(${LOGIN}(?:@[^\\s/"'<>]{0,256})?|[^\\s/"'<>]{1,2048})(?=@)`,
  "g",
);
const CUT_URL_USER = new RegExp(`(${SCHEME_END})(?:[^\\s/]*|${LOGIN})$`);
/** Any longer start of a token has its shape already. */
const CUT_WORD = /(?<![\w.~-])[\w.~-]{1,128}$/;
const URL_TEXT = new RegExp(`${SCHEME_END}[^\\s"'<>]+`, "g");
const URL_TOKEN = /([?&;][\w-]{0,30}(?:token|key|pass|passwd|password|pwd|secret|sig|signature)=)([^&;]+)/gi;

export function holdsPrivateKey(text: string): boolean {
  return KEY_HEADER.test(text);
}

/** One text passes several layers, and none of them trusts the others to have redacted it. */
let lastClean = "";

/** Removes private keys, tokens and passwords. It is pure and takes linear time. The text keeps its lines, and never grows. */
export function redact(text: string): string {
  if (text === lastClean) return text;
  const safe = withoutNamedSecrets(withoutTokens(withoutUrlSecrets(text.replace(KEY_BLOCK, withoutKey))));
  if (safe === text) lastClean = text;
  return safe;
}

/** For text that was cut short. Its end may be the start of a token, or a URL whose "@" was lost, which `redact` would miss. */
export function withoutCutSecret(text: string): string {
  return text.replace(CUT_URL_USER, "$1").replace(CUT_WORD, "");
}

/**
 * At most the last `length` characters, redacted. A secret is known by what comes before it, so this keeps only what is
 * the same when more is read. Reading more is not enough, since masks may shrink all of that to nothing.
 */
export function redactedTail(text: string, length: number): string {
  const far = redact(text.slice(-length - LOOKAHEAD_BYTES));
  if (text.length <= length + LOOKAHEAD_BYTES) return far.slice(-length);
  const near = redact(text.slice(-length));
  let from = near.length;
  while (from > 0 && near[from - 1] === far.at(from - 1 - near.length)) from--;
  return near.slice(from);
}

function withoutKey(block: string, body: string): string {
  if (MORE_THAN_KEY.test(body)) return block.replace(KEY_LINE, `${KEY_NOTE}$1`);
  return KEY_NOTE + block.replace(/[^\n]+/g, "");
}

function withoutUrlSecrets(text: string): string {
  return text
    .replace(URL_USER, (_, start: string, login: string) => start + maskLogin(login))
    .replace(URL_TEXT, (url) =>
      url.replace(URL_TOKEN, (_, name: string, value: string) => name + mask(value)),
    );
}

/** Either half may be a variable, which stays. */
function maskLogin(login: string): string {
  return login.includes("$") ? login.replace(/^[^:]+|(?<=:).+/g, mask) : mask(login);
}
