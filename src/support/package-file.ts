/** How a thread finds this package's files, wherever an installer or a build has put them. */
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { DefinitionError } from "../errors.js";

/** Where one of this package's files is, unless a bundler has moved this code away from it. */
export function packageFile(path: string): URL {
  // A CommonJS bundle leaves `import.meta.url` undefined.
  return new URL(`../${path}`, import.meta.url ?? "file:///");
}

/** The path of a file that a thread starts from. `field` is the option that needs the thread. */
export function workerFile(path: string, field: string): string {
  const file = fileURLToPath(packageFile(path));
  if (existsSync(file)) return file;
  throw new DefinitionError(
    field,
    `the worker file ${path} is missing, so this program was probably bundled. Mark "hustle-runtime" and ` +
      `your evidence tool modules as external (esbuild: --external:hustle-runtime; Next.js: serverExternalPackages).`,
  );
}

/**
 * Every file that only a thread loads. Nothing calls this: it is read by builds that copy just the files
 * in use, such as Next.js's standalone output, and these follow a literal `require.resolve`.
 */
export function filesOfThreads(): string[] {
  const require = createRequire(import.meta.url);
  return [
    require.resolve("../evidence/worker/main.js"),
    require.resolve("../facilities/review/rules/examine.js"),
    require.resolve("../journal/stores/sqlite-thread.js"),
  ];
}

/** Under Yarn Plug'n'Play a thread finds no package without these, unless NODE_OPTIONS holds them. */
export function yarnFlags(): string[] {
  return process.execArgv.flatMap((argument, at, all) => {
    if (!/\.pnp\.(cjs|loader\.mjs)$/.test(argument)) return [];
    return argument.startsWith("-") ? [argument] : all.slice(at - 1, at + 1);
  });
}
