/** The files that no tool reads. */
import { gitignore, type Ignore } from "./gitignore.js";

/** In .gitignore syntax, without regard to case. */
const SECRET_FILES = `
  .env* !.env.example !.env.sample !.env.template *.env *.env.local .dev.vars
  *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_rsa* id_dsa* id_ecdsa* id_ed25519* !id_*.pub
  **/.ssh/* **/.gnupg/* **/.aws/* **/.azure/* **/.config/gcloud/* **/.config/gh/hosts.yml
  **/.docker/config.json **/.kube/config kubeconfig .vault-token .htpasswd
  .netrc _netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .git-credentials **/.git/**/config **/.git/**/config.worktree
  credentials !credentials/ *credentials.json credentials.toml credentials.y*ml credentials.ini
  secrets.json secrets.toml secrets.y*ml service-account*.json client_secret*.json *.tfstate *.tfstate.* *.tfvars
  *.tfvars.json **/.secrets/* **/secrets/*.txt **/secrets/*.json **/credentials/*.json
`
  .trim()
  .split(/\s+/);

/** `ignore` remembers every path that it is asked about, so its matchers are renewed now and then. */
const LOOKUPS_PER_MATCHER = 50_000;

const BACKUP_SUFFIX = /(?:\.(?:bak|backup|old|orig|save)|~)$/i;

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
  const isListed = (path: string) => path !== "" && matchers.some((matcher) => matcher.ignores(path));
  return isListed(name) || (BACKUP_SUFFIX.test(name) && isListed(name.replace(BACKUP_SUFFIX, "")));
}
