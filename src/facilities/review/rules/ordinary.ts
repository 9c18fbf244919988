/** Which files an edit may change with no more consequence than the change itself. */
import type { Stats } from "node:fs";
import { parse, relative, resolve, sep } from "node:path";
import type { ReadWorkspace } from "../../../definition/evidence-tool.js";
import { contentOf, isGranted } from "../../../evidence/workspace/access.js";
import { gitignore } from "../../../evidence/workspace/gitignore.js";
import {
  follow,
  locate,
  MAX_PATH_LENGTH,
  nameWithin,
  statOf,
  withHome,
} from "../../../evidence/workspace/paths.js";
import { isSecret } from "../../../evidence/workspace/secrets.js";
import { attempt } from "../../../support/attempt.js";
import type { WrittenFile } from "./findings.js";
import { names } from "./names.js";
import { placeOfContent } from "./proof/reach.js";

/**
 * Files that make something run or grant rights, in .gitignore syntax. ".*" is every hidden file and folder, and
 * "hooks/use*" are React's hooks.
 */
const POWERFUL_FILES = names(`
  .* *.git/ hooks/* !**/hooks/use* githooks/ git-hooks/ ci/ bin/ node_modules/ site-packages/ venv/
  *.sh *.bash *.zsh *.fish *.ps1 *.psm1 *.bat *.cmd *.command *.service *.timer *.socket *.desktop *.plist
  *.yml *.yaml *.toml *.ini *.cfg *.conf *.config *.properties *.lock *.lockb *.tf *.hcl *.nix *.rego
  *.config.* *.conf.* *.setup.* *.workspace.* *rc.js *rc.json config.json settings*.json *.code-workspace
  package.json package.json5 *-lock.json npm-shrinkwrap.json deno.json* bower.json composer.json tsconfig*.json
  jsconfig*.json turbo.json nx.json project.json lerna.json angular.json biome.json* vercel.json firebase.json
  renovate.json* app.json manifest.json devcontainer.json *policy*.json *permissions*.json *.gyp
  gulpfile.* gruntfile.* *makefile makefile.* *.mk *.cmake cmakelists.txt configure configure.ac meson.build
  justfile rakefile gemfile *.gemspec podfile brewfile procfile vagrantfile jenkinsfile* fastfile dangerfile*
  tiltfile earthfile caddyfile dockerfile* *.dockerfile containerfile* *.bazel *.bzl build !build/ workspace
  !workspace/ setup.py conftest.py noxfile.py manage.py sitecustomize.py usercustomize.py *.pth pipfile
  *requirements*.txt constraints*.txt **/requirements/*.txt go.mod go.sum go.work build.rs build.zig* mix.exs
  package.swift pom.xml build.xml *.gradle *.gradle.kts *.sbt gradlew mvnw *.*proj *.props *.targets *.cabal
  androidmanifest.xml *.entitlements codeowners owners authorized_keys sudoers crontab
  agent.md agents*.md claude*.md gemini.md qwen.md crush.md warp.md conventions.md skill.md *instructions.md
  *.prompt.md *.agent.md *.mdc *mcp*.json opencode.json* crush.json hooks.json
`);
const powerful = gitignore([...POWERFUL_FILES], { ignorecase: true });

const EXECUTABLE = 0o111;
/** Windows drops a trailing dot or space, and reads "~1" and ":" as other names for a file. */
const DISGUISED = /[^ -~\p{L}\p{N}\p{M}]|[. ](?:\/|$)|~\d|:/u;

/** `isPlain` says that nothing else in the call casts doubt on what is written. */
export async function writtenFile(
  workspace: ReadWorkspace,
  path: string,
  isPlain: boolean,
): Promise<WrittenFile> {
  const { root } = workspace;
  const asText = resolve(root, withHome(path));
  const place = attempt(() => locate(root, path));
  const real = place?.real ?? attempt(() => follow(asText)) ?? asText;
  const stats = statOf(real);
  const isOrdinary =
    isPlain &&
    place !== undefined &&
    !path.split(/[\\/]/).includes("..") &&
    attempt(() => placeOfContent(root, path).real) === real &&
    (!stats || isInert(stats)) &&
    ![place.name, relative(root, asText).replaceAll(sep, "/")].some(isPowerful) &&
    (await isGranted(workspace, contentOf(real)));
  const name = place?.name ?? nameWithin(parse(real).root, real)!;
  return {
    file: place?.name ?? real,
    exists: stats !== undefined,
    isOrdinary,
    ...(name.length <= MAX_PATH_LENGTH && isSecret(name) && { isSecret: true }),
  };
}

function isInert(stats: Stats): boolean {
  return stats.isFile() && (stats.mode & EXECUTABLE) === 0;
}

function isPowerful(name: string): boolean {
  // A matcher remembers every name that it is asked about, so only its compiled patterns outlive the call.
  return (
    DISGUISED.test(name) || gitignore([], { ignorecase: true }).add(powerful).ignores(name.normalize("NFKC"))
  );
}
