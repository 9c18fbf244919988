import { z } from "zod";
import * as is from "../definition/options.js";
import { DefinitionError } from "../errors.js";
import type { Action } from "../facilities/review/assessment.js";

/** The tools whose calls are reviewed: all, none, those named, or those that a function picks. */
export type ReviewOption = boolean | readonly string[] | ((action: Action) => boolean);

export const reviewOption = z.union(
  [z.boolean(), z.array(z.string()), is.callback<(action: Action) => boolean>()],
  "must be a boolean, an array of tool names or a function",
);

/** Which calls an adapter has reviewed. No slip in a name may turn a review off. */
export class ReviewChoice {
  readonly #option: ReviewOption;
  #hasWarned = false;

  /** By default, all calls if the rig has a reviewer. */
  constructor(option: ReviewOption | undefined, hasReviewer: boolean) {
    this.#option = option ?? hasReviewer;
    if (this.isOn && !hasReviewer) {
      throw new DefinitionError(
        "review",
        "needs a reviewer; add permissionReviewHustle() to the rig's hustles",
      );
    }
  }

  get isOn(): boolean {
    return typeof this.#option === "object" ? this.#option.length > 0 : this.#option !== false;
  }

  names(toolName: string): boolean {
    return typeof this.#option === "object" && this.#option.some((name) => isSameName(name, toolName));
  }

  /** `toolNames` are all the agent's tools, if they are known. */
  includes(action: Action, toolNames: readonly string[] | undefined): boolean {
    const option = this.#option;
    if (typeof option === "boolean") return option;
    if (typeof option === "function") return (option(action) as unknown) !== false;
    const stranger = toolNames && option.find((name) => !toolNames.some((known) => isSameName(name, known)));
    if (stranger !== undefined) this.#warnOnce(stranger, toolNames!);
    return stranger !== undefined || this.names(action.toolName);
  }

  #warnOnce(stranger: string, toolNames: readonly string[]): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    const problem = `"${stranger}" is none of the agent's tools (${toolNames.join(", ")}), so every call is reviewed`;
    process.emitWarning(new DefinitionError("review", problem));
  }
}

function isSameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}
