import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, normalize, sep } from "node:path";
import { expect, test } from "vitest";
import { projectRoot } from "./support/files.js";

const LAYERS = [
  ["index", "tools", "postgres"],
  ["cli"],
  ["hosts"],
  ["formats"],
  ["supervisor"],
  ["facilities"],
  ["lanes"],
  ["actors"],
  ["evidence"],
  ["journal"],
  ["conversation"],
  ["definition"],
  ["inference"],
  ["transcript"],
  ["support"],
  ["errors"],
];

const source = join(projectRoot, "src");
const files = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((file) =>
  file.endsWith(".ts"),
);
const folderOf = (file) => file.split(sep)[0].replace(/\.[jt]s$/, "");
const layerOf = (file) => LAYERS.findIndex((folders) => folders.includes(folderOf(file)));
const isEntryPoint = (file) => !file.includes(sep) && file !== "errors.ts";

function importsOf(file) {
  const specifiers = readFileSync(join(source, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g);
  return [...specifiers].map(([, specifier]) => normalize(join(dirname(file), specifier)));
}

test("a folder imports only from itself and from layers below it", () => {
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  const upward = files.flatMap((file) =>
    importsOf(file)
      .filter((target) => folderOf(target) !== folderOf(file) && layerOf(target) <= layerOf(file))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});

test("no file imports itself, by way of others or not, and not for a type either", () => {
  const cleared = new Set();
  const circleFrom = (file, path) => {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file].join(" -> ");
    if (cleared.has(file)) return undefined;
    for (const target of importsOf(file)) {
      const circle = circleFrom(target.replace(/\.js$/, ".ts"), [...path, file]);
      if (circle) return circle;
    }
    return void cleared.add(file);
  };
  expect([...new Set(files.flatMap((file) => circleFrom(file, []) ?? []))]).toEqual([]);
});

test("a conversation touches no store, model, clock or file", () => {
  const pure = files.filter((file) => ["conversation", "formats"].includes(folderOf(file)));
  const impure = /from "node:|Date\.now|setTimeout|process\./;
  expect(pure.filter((file) => impure.test(readFileSync(join(source, file), "utf8")))).toEqual([]);
});

test("facilities know nothing of lanes, runs or workers", () => {
  // The review's rules are the exception: they run on a worker, and read the workspace as evidence tools do.
  const isRule = (file) => file.startsWith(normalize("facilities/review/rules/"));
  const targets = files.filter((file) => folderOf(file) === "facilities" && !isRule(file)).flatMap(importsOf);
  const below = targets.filter((target) => ["lanes", "actors", "evidence"].includes(folderOf(target)));
  expect(new Set(below)).toEqual(
    new Set(
      [
        "actors/invocation.js",
        "evidence/tools/standard.js",
        "evidence/workspace/paths.js",
        "evidence/workspace/redact.js",
        "evidence/workspace/secrets.js",
      ].map(normalize),
    ),
  );
});

test.each(files.filter(isEntryPoint))("the entry point %s only re-exports", (file) => {
  expect(
    readFileSync(join(source, file), "utf8")
      .replace(/export (type )?\{[^}]*\} from "[^"]+";/g, "")
      .trim(),
  ).toBe("");
});
