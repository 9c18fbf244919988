/** The one secret policy of every tool: files that are never read, and text that is never shown. */
import { gitignore, type Ignore } from "./gitignore.js";

/** In .gitignore syntax, without regard to case. */
const SECRET_FILES = `
  .env* !.env.example !.env.sample !.env.template *.env .dev.vars
  *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_rsa* id_dsa* id_ecdsa* id_ed25519* !id_*.pub
  **/.ssh/* **/.gnupg/* **/.aws/* **/.azure/* **/.config/gcloud/* **/.config/gh/hosts.yml
  **/.docker/config.json **/.kube/config kubeconfig .vault-token .htpasswd
  .netrc _netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .git-credentials **/.git/**/config **/.git/**/config.worktree
  credentials !credentials/ *credentials.json credentials.toml credentials.y*ml credentials.ini
  secrets.json secrets.toml secrets.y*ml service-account*.json client_secret*.json *.tfstate *.tfstate.* *.tfvars
`
  .trim()
  .split(/\s+/);

/** `ignore` remembers every path that it is asked about, so its matchers are renewed now and then. */
const LOOKUPS_PER_MATCHER = 50_000;

const KEY_HEADER = /-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/;
const KEY_BLOCK = new RegExp(`${KEY_HEADER.source}[^]*?(?:-----END [A-Z0-9 ]{1,50}-----|$)`, "g");
const URL_USER = /:\/\/(?!git@)([^\s/"'<>]{1,2048})@/g;
const URL_TOKEN = /([?&][\w-]{0,30}(?:token|key|password|secret|signature)=)([^\s&"'<>]+)/gi;

let extraFiles: readonly string[] = [];
let matchers: Ignore[] = [];
let lookups = 0;

/** A worker serves one rig, so the rig's additions hold for the whole thread. They cannot undo a default. */
export function extendSecrets(patterns: readonly string[]): void {
  extraFiles = patterns;
  lookups = 0;
}

/** `name` is a path from the workspace's root, with forward slashes. */
export function isSecret(name: string): boolean {
  if (lookups++ % LOOKUPS_PER_MATCHER === 0) {
    matchers = [SECRET_FILES, extraFiles].map((patterns) => gitignore(patterns, { ignorecase: true }));
  }
  return name !== "" && matchers.some((matcher) => matcher.ignores(name));
}

export function holdsPrivateKey(text: string): boolean {
  return KEY_HEADER.test(text);
}

/** Removes private keys and the credentials in URLs. The text keeps its lines, and never grows. */
export function redact(text: string): string {
  const stars = (secret: string) => "***".slice(0, secret.length);
  const keyless = text.replace(KEY_BLOCK, (block) => `[private key removed]${block.replace(/[^\n]+/g, "")}`);
  if (!keyless.includes("://")) return keyless;
  return keyless
    .replace(URL_USER, (_, user: string) => `://${stars(user)}@`)
    .replace(URL_TOKEN, (_, name: string, value: string) => name + stars(value));
}

/** For text that was cut short: its last word may be a URL whose "@" was lost, which `redact` would miss. */
export function withoutCutUrl(text: string): string {
  const scheme = text.lastIndexOf("://");
  return scheme >= 0 && !/[\s/]/.test(text.slice(scheme + 3)) ? text.slice(0, scheme + 3) : text;
}
