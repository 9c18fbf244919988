import { defineEvidenceTool } from "hustle-runtime/tools";
import { z } from "zod";
import { burn } from "./workload.js";

export const burnTool = defineEvidenceTool({
  module: import.meta.url,
  name: "burn",
  description: "Keep a core busy for 20 ms.",
  input: z.object({ path: z.string() }),
  prepare: () => [],
  run: () => burn(20),
});
