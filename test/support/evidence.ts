import { permissionReviewHustle } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { LS, testSession } from "./rig.js";

export const use = (toolName, input = {}) => ({ toolName, input });

/** A script that makes each round's calls in turn, and then allows. */
export const rounds =
  (...perRound) =>
  ({ round }) =>
    perRound[round] ? { calls: [perRound[round]].flat() } : assessment();

export const resultsSeenBy = (model) =>
  model.calls
    .at(-1)
    .prompt.filter(({ role }) => role === "tool")
    .flatMap(({ content }) => content.map(({ output }) => output.value));

/** Reviews one action with a model that makes the given calls. */
export async function reviewWith(workspace, perRound, { tools, limits, ...options } = {}) {
  const hustles = [permissionReviewHustle({ evidence: { ...(tools && { tools }), limits } })];
  const context = await testSession({ workspace, script: rounds(...perRound), hustles, ...options });
  const verdict = await context.session.reviewPermission(LS);
  return {
    ...context,
    verdict,
    refusal: verdict.error?.cause?.reason,
    results: resultsSeenBy(context.model),
  };
}

/** One session, which reviews once for each call, and gives the result or the refusal. */
export async function toolsOn(workspace, { limits, ...options } = {}) {
  let next;
  const script = ({ round }) => (round === 0 ? { calls: [next] } : assessment());
  const { session, model } = await testSession({
    workspace,
    script,
    hustles: [permissionReviewHustle({ evidence: { limits } })],
    ...options,
  });
  return async (toolName, input) => {
    next = use(toolName, input);
    const { error } = await session.reviewPermission(LS);
    return error ? error.cause.reason : resultsSeenBy(model)[0];
  };
}
