import type { Verdict } from "hustle-runtime";

/** What a loop is given. The lines of a loop that end in "+" are all that this library adds to it or changes. */
export interface Host<Client> {
  client: Client;
  model: string;
  contextWindow: number;
  workspace: string;
  prompt: string;
  ask: (verdict: Verdict) => Promise<boolean>;
  run: (input: unknown) => string;
}

export const bash = { name: "bash", description: "Runs a shell command." };
export const schema = {
  type: "object" as const,
  properties: { command: { type: "string" } },
  required: ["command"],
  additionalProperties: false,
};
