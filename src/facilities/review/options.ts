import { parse, resolve } from "node:path";
import { z } from "zod";
import { NO_ROLES, type ToolRoles } from "../../conversation/tool-roles.js";
import * as is from "../../definition/options.js";
import { MAX_PATH_LENGTH, nameWithin } from "../../evidence/workspace/paths.js";
import { secretTest } from "../../evidence/workspace/secrets.js";
import { isObject, ownField } from "../../support/data.js";
import { category } from "./assessment.js";
import type { BreakerOptions } from "./breaker.js";
import type { Policy } from "./policy.js";
import type { Subject, ToolShape } from "./rules/findings.js";

/** An "answer" tool puts a question to the user: it needs no review, and its result is the user's own answer. */
export type ToolDescription = ToolShape | "allow" | "ask" | "answer";

type Text = string | undefined;
type RulesFor = (session: { sessionId: string; owner: string | undefined }) => Text | PromiseLike<Text>;

export interface ReviewOptions extends Policy {
  /** The operator's standing text. A function is called for each review that goes to the model. */
  rules?: string | RulesFor;
  /** What the host's tools are, by name. One that is not described goes to the model. */
  tools: Readonly<Record<string, ToolDescription>>;
  breaker: BreakerOptions;
}

const argumentName = is.text(128);
const toolDescription = z.union(
  [
    z.enum(["allow", "ask", "answer"]),
    z.strictObject({ shell: argumentName }),
    z.strictObject({ reads: argumentName }),
    z.strictObject({ writes: argumentName }),
  ],
  'must be "allow", "ask", "answer", or one of { shell }, { reads } and { writes } with the name of an argument',
);

export const reviewOptions = is
  .options({
    rules: z.union([z.string(), is.callback<RulesFor>()], "must be a string or a function").optional(),
    tools: z.record(z.string(), toolDescription, "must be an object with a key for each tool").default({}),
    maxRisk: z.enum(["low", "medium", "high"]).default("high"),
    highRiskNeeds: z.enum(["medium", "high"]).default("medium"),
    neverAllow: z.array(category).default([]),
    allowIf: is.callback<NonNullable<Policy["allowIf"]>>().optional(),
    breaker: is
      .options({
        failures: is.wholeNumber(1, 1_000_000).default(5),
        cooldownMs: is.milliseconds.default(30_000),
      })
      .prefault({}),
  })
  .prefault({});

export function rolesOf(options: ReviewOptions, secrets: readonly string[]): ToolRoles {
  if (Object.keys(options.tools).length === 0) return NO_ROLES;
  const isSecret = secretTest(secrets);
  const argumentOf = (toolName: string) => argumentFor(describedAs(options, toolName), "writes");
  const pathWrittenBy: ToolRoles["pathWrittenBy"] = ({ toolName, input }) => {
    const argument = argumentOf(toolName);
    const path = argument && isObject(input) && input[argument];
    return typeof path === "string" ? path : undefined;
  };
  return {
    givesAnswer: (toolName) => describedAs(options, toolName) === "answer",
    pathWrittenBy,
    namesSecret(call, workspace = "/") {
      const path = pathWrittenBy(call);
      if (path === undefined || path.length > MAX_PATH_LENGTH) return false;
      const file = resolve(workspace, path);
      return isSecret(nameWithin(workspace, file) ?? nameWithin(parse(file).root, file)!);
    },
    onlyPathOf(call) {
      const path = pathWrittenBy(call);
      return path === undefined ? call.input : { [argumentOf(call.toolName)!]: path };
    },
  };
}

export function describedAs({ tools }: ReviewOptions, toolName: string): ToolDescription | undefined {
  return ownField(tools, toolName);
}

/** The name of the argument that holds the command or the path, if the tool is of that kind. */
export function argumentFor(
  description: ToolDescription | undefined,
  kind: Subject["kind"],
): string | undefined {
  return typeof description === "object" ? ownField<string>(description, kind) : undefined;
}
