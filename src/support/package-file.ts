import { existsSync } from "node:fs";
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
