/** What is needed only once a thread starts, and so is kept out of the time that an import takes. */
import { createRequire } from "node:module";
import type * as Comlink from "comlink";
import type Ignore from "ignore";
import type Picomatch from "picomatch";
import { packageFile } from "./package-file.js";

export const comlink = onFirstUse<typeof Comlink>("comlink");
export const ignore = onFirstUse<typeof Ignore>("ignore");
export const picomatch = onFirstUse<typeof Picomatch>("picomatch");

function onFirstUse<Exports>(dependency: string): () => Exports {
  let loaded: Exports | undefined;
  return () => (loaded ??= createRequire(packageFile("index.js"))(dependency) as Exports);
}
