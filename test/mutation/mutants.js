/** Finds the small faults that a source file could have, and writes them all into it, each behind a switch. */
import { walk } from "estree-walker";
import MagicString from "magic-string";
import { parseAst } from "vite";

const SWAPS = {
  "===": "!==",
  "!==": "===",
  "<": "<=",
  "<=": "<",
  ">": ">=",
  ">=": ">",
  "+": "-",
  "-": "+",
  "*": "/",
  "/": "*",
};
const BRANCHES = new Set(["IfStatement", "ConditionalExpression"]);

/** Each mutant is `{ node, change }`, with the text that goes before and after the node, given the switch. */
function mutantsOf(node, parent, key, source) {
  const text = ({ start, end }) => source.slice(start, end);
  const becomes = (value, change = `becomes ${value}`) => ({
    change,
    wrap: (on) => [`(${on} ? ${value} : `, ")"],
  });
  const mutants = [];
  if (node.type === "BlockStatement" && parent.type === "FunctionExpression" && node.body.length > 1) {
    const isConstructor = node.body.some((statement) => text(statement).startsWith("super("));
    if (!isConstructor) mutants.push({ change: "is emptied", wrap: (on) => [`{ if (${on}) return; `, "}"] });
  }
  const isEffect = node.type === "ExpressionStatement" && node.expression.callee?.type !== "Super";
  if (isEffect || node.type === "ThrowStatement") {
    mutants.push({ change: "is left out", wrap: (on) => [`{ if (!${on}) `, "}"] });
  }
  if (node.type === "ReturnStatement" && node.argument?.type === "CallExpression") {
    mutants.push({ change: "returns nothing", wrap: (on) => [`{ if (${on}) return; `, "}"] });
  }
  if (key === "test" && BRANCHES.has(parent.type)) mutants.push(becomes("true"), becomes("false"));
  else if (parent?.type === "LogicalExpression" && parent.operator !== "??") {
    mutants.push(becomes(`${parent.operator === "&&"}`));
  }
  const isTested = mutants.length > 0 && node.operator?.endsWith("==");
  if (node.type === "BinaryExpression" && node.operator in SWAPS && !isTested) {
    const operator = SWAPS[node.operator];
    mutants.push(becomes(`(${text(node.left)}) ${operator} (${text(node.right)})`, `uses ${operator}`));
  }
  if (node.type === "Literal" && typeof node.value === "boolean") mutants.push(becomes(`${!node.value}`));
  return mutants;
}

/** `isMutant(id)` is a global of the runner's. Code that runs only as its module loads is left alone. */
export function instrument(file, source) {
  const code = new MagicString(source);
  const mutants = [];
  let depth = 0;
  const isDeferred = ({ type }) => type.includes("Function") || type === "ClassBody";
  walk(parseAst(source, { lang: "ts" }), {
    enter(node, parent, key) {
      if (key === "typeAnnotation" || key === "returnType" || key === "typeArguments") return this.skip();
      if (isDeferred(node)) depth++;
    },
    // Inner nodes are wrapped first, so that an outer one encloses their switches too.
    leave(node, parent, key) {
      if (isDeferred(node)) depth--;
      if (depth === 0) return;
      for (const { change, wrap } of mutantsOf(node, parent, key, source)) {
        const id = `${file}#${mutants.length}`;
        const [before, after] = wrap(`isMutant(${JSON.stringify(id)})`);
        code.prependRight(node.start, before).appendLeft(node.end, after);
        const line = source.slice(0, node.start).split("\n").length;
        const excerpt = source.slice(node.start, node.end).replace(/\s+/g, " ").slice(0, 70);
        mutants.push({ id, file, line, description: `\`${excerpt}\` ${change}` });
      }
    },
  });
  return { code: code.toString(), mutants };
}
