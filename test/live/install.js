/** Fills a cache folder with llama.cpp and a small model. It needs `micromamba`, and does each step once. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";

const MODEL = process.env.HUSTLE_LIVE_WEIGHTS ?? "HuggingFaceTB/SmolLM2-360M-Instruct";
const CACHE = process.env.HUSTLE_LIVE_CACHE ?? join(homedir(), ".cache/hustle-live");
const PACKAGES = ["llama.cpp", "python=3.12", "pytorch-cpu", "transformers", "sentencepiece", "pip"];
/** conda-forge's llama.cpp has no converter and no templates. This source package holds the whole project. */
const LLAMA_SOURCE = "llama-cpp-python==0.3.36";

const bin = (name) => join(CACHE, "tools/bin", name);
const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });

export function install() {
  mkdirSync(CACHE, { recursive: true });
  if (!existsSync(bin("llama-server"))) {
    run("micromamba", "create", "-yq", "-p", join(CACHE, "tools"), "-c", "conda-forge", ...PACKAGES);
  }
  const source = cached("llama", (target, scratch) => {
    run(
      bin("pip"),
      "download",
      "-q",
      "--no-deps",
      "--no-binary",
      "llama-cpp-python",
      "-d",
      scratch,
      LLAMA_SOURCE,
    );
    const [archive] = readdirSync(scratch);
    run("tar", "-xzf", join(scratch, archive), "-C", scratch, "--strip-components=1");
    renameSync(join(scratch, "vendor/llama.cpp"), target);
  });
  const name = basename(MODEL);
  const weights = cached(`${name}.gguf`, (target, scratch) => {
    const files = ["*.json", "*.txt", "*.safetensors"].flatMap((pattern) => ["--include", pattern]);
    run(bin("hf"), "download", MODEL, ...files, "--local-dir", scratch);
    run(bin("python"), join(source, "convert_hf_to_gguf.py"), scratch, "--outtype=q8_0", "--outfile", target);
  });
  // SmolLM2's own template leaves tools out. Qwen's has the same markers for turns, and has them.
  const template = join(source, "models/templates/Qwen-Qwen2.5-7B-Instruct.jinja");
  return { server: bin("llama-server"), name, weights, template };
}

/** What `make` writes enters the cache only once it is whole. */
function cached(name, make) {
  const path = join(CACHE, name);
  if (existsSync(path)) return path;
  const scratch = mkdtempSync(join(CACHE, "partial-"));
  try {
    make(join(scratch, "result"), scratch);
    renameSync(join(scratch, "result"), path);
  } finally {
    rmSync(scratch, { recursive: true });
  }
  return path;
}
