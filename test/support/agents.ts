import { memoryStore } from "hustle-runtime";
import { assessment, scriptedModel } from "hustle-runtime/testing";
import { z } from "zod";
import { prose } from "./messages.js";
import { SUMMARY, testRig } from "./rig.js";

export const WINDOW = 16_000;
export const commandInput = z.object({ command: z.string() });
export const bash = (...commands) => ({
  calls: commands.map((command) => ({ toolName: "bash", input: { command } })),
});

/** Summarizes, and wants to be asked about any command with "rm" in it. */
export function sideScript(call) {
  if (!call.tools) return SUMMARY;
  const { action } = JSON.parse(call.prompt[1].content[0].text);
  return JSON.stringify(action).includes("rm ")
    ? assessment({ risk: "high", authorization: "low", rationale: "It deletes." })
    : assessment();
}

/** An agent's model, its shell, and a session that can be opened again as after a restart. */
export function agentFixture(script) {
  const store = memoryStore();
  const ran = [];
  return {
    ran,
    model: scriptedModel(script),
    execute: async ({ command }) => (ran.push(command), `${command}: ${prose(700)}`),
    async start(side = scriptedModel(sideScript)) {
      const { rig } = testRig({ store, model: side, contextWindow: WINDOW });
      const session = await rig.openSession({ id: "s" });
      return { session, side, history: async () => (await rig.readSession("s")).loops[0].history };
    },
  };
}

export const threeHundredSteps = ({ index }) => (index < 300 ? bash(`echo ${index}`) : "Done.");
