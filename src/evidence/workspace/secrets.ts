/** The files that no tool reads. */
import { gitignore, type Ignore } from "./gitignore.js";

const words = (text: string) => text.trim().split(/\s+/);
const each = (template: string, values: string) => words(values).map((value) => template.replace("%", value));

const DATA = "csv ini json properties toml txt xml yaml yml";
const SOURCE = "c cc cjs cpp cs css ex go h html java js jsx kt md mjs php py rb rs sh swift tf ts tsx vue";
const VIRTUALENV = "bin/ include/ lib/ lib64 scripts/ share/ pyvenv.cfg";

/** In .gitignore syntax, without regard to case. A later pattern overrides an earlier one. */
const SECRET_FILES = [
  // A folder with such a name may also be a part of a program, whose code a reviewer must be able to read.
  ...words("credentials !credentials/"),
  ...["secrets", "credentials"].flatMap((name) => [
    `**/${name}/**`,
    `!**/${name}/**/`,
    ...each(`!**/${name}/**/*.%`, SOURCE),
    ...each(`*${name}.%`, DATA),
  ]),
  ...words(".env* !.env.example !.env.sample !.env.template *.env *.env.local .dev.vars !.env/ **/.env/*"),
  ...each("!**/.env/%", VIRTUALENV),
  ...words(`
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_rsa* id_dsa* id_ecdsa* id_ed25519* !id_*.pub
    **/.ssh/* **/.gnupg/* **/.aws/* **/.azure/* **/.config/gcloud/* **/.config/gh/hosts.yml **/.secrets/* .secrets
    !.secrets/ **/.docker/config.json .dockercfg **/.kube/config kubeconfig *.kubeconfig .vault-token .vault_pass*
    .htpasswd .netrc _netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .s3cfg .boto .git-credentials
    **/.git/**/config **/.git/**/config.worktree passwords.csv passwords.txt *accesskeys.csv rootkey.csv
    service-account*.json client_secret*.json *.tfstate *.tfstate.* *.tfvars *.tfvars.json .terraformrc
  `),
];

/** `ignore` remembers every path that it is asked about, so its matchers are renewed now and then. */
const LOOKUPS_PER_MATCHER = 50_000;

/** What a copy adds to a name, at its end or before its extension: ".bak", "~", "-2024-05-01", " (1)", " copy". */
const COPY_MARK =
  /(?:[ ._-](?:bak|backup|old|orig|save|copy|swp|\d[\dTZ:]{0,24}|\(\d{1,3}\))|~){1,12}(?=(?:\.[a-z]\w{0,9})?$)/i;
const COPY_SUFFIX = new RegExp(`${COPY_MARK.source}$`, "i");

/** `name` is a path from the workspace's root, with forward slashes. A folder's ends in one. */
export type SecretTest = (name: string) => boolean;

/** `extraFiles` cannot undo a default. */
export function secretTest(extraFiles: readonly string[]): SecretTest {
  // macOS may save "é" as two characters, where a pattern has it as one.
  const extra = extraFiles.map((pattern) => pattern.normalize());
  let matchers: Ignore[] = [];
  let lookups = 0;
  const isListed = (path: string) =>
    path !== "" && matchers.some((matcher) => matcher.ignores(path.normalize()));
  return (name) => {
    if (lookups++ % LOOKUPS_PER_MATCHER === 0) {
      matchers = [SECRET_FILES, extra].map((patterns) => gitignore(patterns, { ignorecase: true }));
    }
    if (isListed(name)) return true;
    return COPY_MARK.test(name) && [COPY_MARK, COPY_SUFFIX].some((mark) => isListed(name.replace(mark, "")));
  };
}

let threadsTest = secretTest([]);

/** A worker serves one rig, so the rig's additions hold for the whole thread. */
export function extendSecrets(patterns: readonly string[]): void {
  threadsTest = secretTest(patterns);
}

export function isSecret(name: string): boolean {
  return threadsTest(name);
}
