/** Credentials that can be told only by what stands before them: a setting, an option or a header. */
import { mask } from "./mask.js";
import { looksGenerated } from "./tokens.js";

const WORD = /pass|pwd|secret|token|key|credential|auth|salt/.source;
/** JSON may escape the quotes. */
const QUOTE = /(?:\\?["'])?/.source;
const VALUE = /[^\s"'\\]{1,4096}/.source;
const SETTING = new RegExp(
  `((?:${WORD})[\\w-]{0,24})(${QUOTE}\\]?[ \\t]{0,40}(?::=|=>|[:=])[ \\t]{0,40}${QUOTE})(?![=:>])(${VALUE})`,
  "gi",
);
/** Each has the text that stays, and then the secret. */
const INTRODUCED = [
  `(--[a-z-]{0,24}(?:password|passphrase|secret|token|api-key) ${QUOTE})(?![-<])`,
  `(authorization${QUOTE}[:=] ?${QUOTE}(?:bearer|basic|token) )`,
  `(\\bcurl [^\\n;|&]{0,200}?(?<= )(?:-u|--user) ${QUOTE}[^\\s:]{0,64}:)`,
  `(\\b(?:(?:mysql|mariadb)[a-z]{0,8} [^\\n;|&]{0,200}?(?<= )-p|sshpass -p ?)${QUOTE})`,
].map((start) => new RegExp(`${start}(${VALUE})`, "gi"));
const XML_ELEMENT = /(<(?:password|secret|token|apikey)>)([^\s<]{1,4096})(?=<\/)/gi;

/** Under such a name any literal is a secret. Under one that merely holds a `WORD`, only a random one is. */
const SECRET_NAME =
  /(?:pass(?:word|wd|phrase)|(?<![a-z])pass|_pwd|secret|[\w-]token|(?:api|access|secret|private)[_-]?key)$/i;
/** Paths, addresses, placeholders and constants: what a reviewer needs to see, and no secret. */
const PLAIN =
  /^(?:[.~]{0,2}\/|[~{[(<%*]|\w+:\/\/|(?:true|false|null|none|undefined)\b|\.+$)|\.(?:com|net|org|io|sh|js|py|json|pem|txt)(?:$|[;&|:/])/i;
/** A call, a member, an operation or a type such as `Uint8Array`. */
const EXPRESSION = /^[\w$]+(?:[([<]|[?!]?\.[A-Za-z_])|^[!+&@-]|[,;)\]}]$|^[a-z_]+(?:8|16|32|64|256)[a-z_]*$/i;

export function withoutNamedSecrets(text: string): string {
  const masked = (whole: string, start: string, value: string) =>
    mustShow(value) ? whole : start + mask(value);
  const rest = [...INTRODUCED, XML_ELEMENT].reduce((safe, pattern) => safe.replace(pattern, masked), text);
  return withoutSettings(rest);
}

function withoutSettings(text: string): string {
  let safe = "";
  let copied = 0;
  SETTING.lastIndex = 0;
  for (let found = SETTING.exec(text); found; found = SETTING.exec(text)) {
    const [, word = "", sign = "", value = ""] = found;
    const start = found.index + word.length + sign.length;
    const name = text.slice(Math.max(0, found.index - 12), found.index) + word;
    // In `A_KEY=x;B_TOKEN=y`, as in a connection string, the next setting is no part of the value.
    const [own = ""] = value.split(/[;&,](?=[\w-]+=)/, 1);
    SETTING.lastIndex = start + own.length;
    if (!isSecretSetting(name, sign, own)) continue;
    safe += text.slice(copied, start) + mask(own);
    copied = start + own.length;
  }
  return safe + text.slice(copied);
}

function isSecretSetting(name: string, sign: string, value: string): boolean {
  if (mustShow(value)) return false;
  const isLiteral =
    /["']$/.test(sign) ||
    (sign === "=" && /[A-Z]{3}$|-[a-z-]+$|Password$/.test(name) && !/^[\w.]+[([]/.test(value));
  if (!isLiteral && EXPRESSION.test(value)) return false;
  if (SECRET_NAME.test(name) && (isLiteral ? value.length >= 4 : value.length >= 6 && /\d/.test(value))) {
    return true;
  }
  return value.length >= 16 && (isLiteral || /\d/.test(value)) && looksGenerated(value);
}

/** A script may keep an encoded command under an innocent name, and decode it later. */
function mustShow(value: string): boolean {
  const isCommand = (encoding: BufferEncoding) =>
    /^[!-~]{2,} [ -~\n]{2,}$/.test(Buffer.from(value, encoding).toString("latin1"));
  return PLAIN.test(value) || isCommand("base64") || isCommand("hex");
}
