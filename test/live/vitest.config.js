import { defineConfig } from "vitest/config";
import offline from "../../vitest.config.js";

export default defineConfig({
  test: {
    ...offline.test,
    include: ["test/live/*.live.ts"],
    globalSetup: "test/live/setup.js",
    testTimeout: 900_000,
    reporters: "verbose",
  },
});
