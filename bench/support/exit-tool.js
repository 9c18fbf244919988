import { defineEvidenceTool } from "hustle-runtime/tools";
import { z } from "zod";

export const exitTool = defineEvidenceTool({
  module: import.meta.url,
  name: "exit",
  description: "End the worker's thread.",
  input: z.object({}),
  prepare: () => [],
  run: () => process.exit(1),
});
