// A worker imports this module, so it defines the tool and does nothing else.
import { defineEvidenceTool, EvidenceMiss, readText } from "hustle-runtime/tools";
import { z } from "zod";

export const npmScript = defineEvidenceTool({
  module: import.meta.url,
  name: "npm_script",
  description: 'Show the commands behind "npm run NAME", with its pre and post scripts.',
  input: z.object({ name: z.string() }),
  prepare: () => [{ kind: "fs.read", path: "package.json" }],
  async run({ name }, { readWorkspace }) {
    const { scripts = {} } = JSON.parse((await readText(readWorkspace, "package.json")).text);
    if (!Object.hasOwn(scripts, name)) throw new EvidenceMiss(`There is no script named ${name}`);
    const steps = [`pre${name}`, name, `post${name}`].filter((step) => Object.hasOwn(scripts, step));
    return steps.map((step) => `${step}: ${scripts[step]}`).join("\n");
  },
});
