/** Credentials that can be told only by what stands before them: a setting, an option or a header. */
import { mask } from "./mask.js";
import { looksGenerated } from "./tokens.js";

const WORD = /pass|pwd|secret|token|key|credential|auth|salt/.source;
/** JSON may escape the quotes. */
const QUOTE = /(?:\\?["'])?/.source;
/** In `A=x;B=y`, as in a connection string, the next setting is no part of the value. */
const VALUE = /(?![=:>{[(])(?:[^\s"'\\;&,]|[;&,](?![\w-]{1,64}=)){1,4096}/.source;
/** In `password: string = "…"`, the type stands between the name and its literal. */
const TYPE = /: ?&?(?:[sS]tr(?:ing)?\??|Optional\[str\]) ?=(?= ?\\?["'])/.source;
const SIGN = `${QUOTE}\\]?[ \\t]{0,40}(?:${TYPE}|:=|=>|[:=])[ \\t]{0,40}${QUOTE}`;
const SETTING = new RegExp(`((?:${WORD})[\\w-]{0,24})(${SIGN})(${VALUE})`, "gi");
const VARIABLE = /(?:password|secret|_token|(?:api|access|secret)_key)/.source;
/** Each has the text that stays, and then the secret. */
const INTRODUCED = [
  `(--[a-z-]{0,24}(?:password|passphrase|secret|token|api-key)(?: |${QUOTE}, ?(?=\\\\?["']))${QUOTE})(?![-<])`,
  `(\\b(?:docker|podman) login [^\\n;|&]{0,200}?(?<= )-p ${QUOTE})`,
  `(\\bconfigure set [\\w.]{0,64}(?:secret_access_key|session_token) ${QUOTE})`,
  `((?:password|secret|_token|api_key)${QUOTE},\\s{0,40}${QUOTE}value${QUOTE}: ?\\\\?["'])`,
  `((?:\\bdefine|[gs]etenv|environ\\.(?:get|setdefault))\\( ?${QUOTE}\\w{0,40}${VARIABLE}${QUOTE}, ?\\\\?["'])`,
  `(\\bENV \\w{0,40}${VARIABLE} ${QUOTE})`,
  `(:_authToken ${QUOTE})`,
  `(authorization${QUOTE}[:=] ?${QUOTE}(?:bearer|basic|token) )`,
  `(\\bcurl [^\\n;|&]{0,200}?(?<= )(?:-u|--user) ${QUOTE}[^\\s:]{0,64}:)`,
  `(\\b(?:(?:mysql|mariadb)[a-z]{0,8} [^\\n;|&]{0,200}?(?<= )-p|sshpass -p ?)${QUOTE})`,
].map((start) => new RegExp(`${start}(${VALUE})`, "gi"));
const XML_ELEMENT = /(<(?:password|secret|token|apikey)>)([^\s<]{1,4096})(?=<\/)/gi;

/** Under such a name any literal is a secret. Under one that merely holds a `WORD`, only a random one is. */
const SECRET_NAME =
  /(?:pass(?:word|wd|phrase)|(?<![a-z])pass|_pwd|secret|[\w-]token|(?:api|access|secret|private)[_-]?key)$/i;
/** The name of an environment variable, of an option, or of a part of a connection string. */
const VARIABLE_OR_OPTION = /[A-Z]{3}$|-[a-z-]+$|Password$/;
/** Paths, addresses, placeholders and constants: what a reviewer needs to see, and no secret. */
const PLAIN =
  /^(?:[.~]{0,2}\/|[~{[(<%*]|\w+:\/\/|(?:true|false|null|none|undefined)\b|\.+$)|\.(?:com|net|org|io|sh|js|py|json|pem|txt)(?:$|[;&|:/])/i;
/** One key in 64 starts with a slash. A path starts with a word. */
const BASE64_WITH_SLASH = /^\/(?![A-Z]?[a-z]*\/)[A-Za-z0-9+/]{31,}={0,2}$/;
const CALL = /^[\w.]+[([]|\w\((?:$|.{0,64}[,)])/;
/** A member, an operation or a type such as `Uint8Array`. */
const EXPRESSION = /^[\w$]+(?:<|[?!]?\.[A-Za-z_])|^[!+&@-]|[\]}]$|^[a-z_]+(?:8|16|32|64|256)[a-z_]*$/i;

export function withoutNamedSecrets(text: string): string {
  const masked = (whole: string, start: string, value: string) =>
    mustShow(value) ? whole : start + mask(value);
  const rest = [...INTRODUCED, XML_ELEMENT].reduce((safe, pattern) => safe.replace(pattern, masked), text);
  return rest.replace(SETTING, (whole, word: string, sign: string, value: string, at: number) => {
    const name = rest.slice(Math.max(0, at - 24), at) + word;
    return isSecretSetting(name, sign, value) && !mustShow(value) ? word + sign + mask(value) : whole;
  });
}

function isSecretSetting(name: string, sign: string, value: string): boolean {
  const isOutsideCode = sign === "=" && VARIABLE_OR_OPTION.test(name) && !CALL.test(value);
  const isLiteral = isOutsideCode || /["']$/.test(sign);
  if (SECRET_NAME.test(name) && isLiteral) return value.length >= 4;
  if (!isLiteral && (CALL.test(value) || EXPRESSION.test(value) || !/\d/.test(value))) return false;
  if (SECRET_NAME.test(name) && /^[^,;&|)]{6,}$/.test(value)) return true;
  const word = /^[\w+/=.~:-]{16,}(?=$|[;&|,])/.exec(value)?.[0];
  return word !== undefined && looksGenerated(word);
}

/** A script may keep an encoded command under an innocent name, and decode it later. */
function mustShow(value: string): boolean {
  const isCommand = (encoding: BufferEncoding) =>
    /^[!-~]{2,} [ -~\n]{2,}$/.test(Buffer.from(value, encoding).toString("latin1"));
  const isPlain = PLAIN.test(value) && !(BASE64_WITH_SLASH.test(value) && looksGenerated(value));
  return isPlain || isCommand("base64") || isCommand("hex");
}
