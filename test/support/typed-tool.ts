import { defineEvidenceTool } from "hustle-runtime/tools";
import { z } from "zod";

export const shout = defineEvidenceTool({
  module: import.meta.url,
  name: "shout",
  description: "Repeat a text in capitals.",
  input: z.object({ text: z.string() }),
  prepare: () => [],
  run: ({ text }): string => text.toUpperCase(),
});
