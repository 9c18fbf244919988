/** The text that no tool shows. It takes no more than it must, since what it hides could be a command. */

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
/** A password may hold a slash, but a port that a path follows is no password. */
const LOGIN = /[^\s/:]{0,256}:(?!\d+\\?\/)[^\s@]{1,256}/.source;
const URL_TEXT = new RegExp(`${SCHEME_END}[^\\s"'<>]+`, "g");
const URL_USER = new RegExp(`(?<=${SCHEME_END})(?!git@)(?:[^/]{1,2048}|${LOGIN})(?=@)`, "g");
const CUT_URL_USER = new RegExp(`(${SCHEME_END})(?:[^\\s/]*|${LOGIN})$`);
const URL_TOKEN = /([?&;][\w-]{0,30}(?:token|key|pass|passwd|password|pwd|secret|sig|signature)=)([^&;]+)/gi;
/** A shell's operators stay, and so does a variable that is a whole field. The group is what goes. */
const SECRET_WORD = /(?<=^|:)\$\{?[A-Z_][A-Z0-9_]*\}?(?=$|[:;|&)`])|([^;|&$()`]+)/g;

export function holdsPrivateKey(text: string): boolean {
  return KEY_HEADER.test(text);
}

/** Removes private keys and the credentials in URLs. The text keeps its lines, and never grows. */
export function redact(text: string): string {
  return text.replace(KEY_BLOCK, withoutKey).replace(URL_TEXT, withoutCredentials);
}

/** For text that was cut short: its last word may be a URL whose "@" was lost, which `redact` would miss. */
export function withoutCutUrl(text: string): string {
  return text.replace(CUT_URL_USER, "$1");
}

function withoutKey(block: string, body: string): string {
  if (MORE_THAN_KEY.test(body)) return block.replace(KEY_LINE, `${KEY_NOTE}$1`);
  return KEY_NOTE + block.replace(/[^\n]+/g, "");
}

function withoutCredentials(url: string): string {
  const userless = url.includes("@") ? url.replace(URL_USER, mask) : url;
  return userless.replace(URL_TOKEN, (_, name: string, value: string) => name + mask(value));
}

function mask(secret: string): string {
  return secret.replace(SECRET_WORD, (kept, word?: string) => (word ? "***".slice(0, word.length) : kept));
}
