import { defineConfig } from "vitest/config";
import offline from "../../vitest.config.js";

export default defineConfig({
  test: {
    ...offline.test,
    include: ["test/live/*.live.ts"],
    globalSetup: "test/live/setup.js",
    testTimeout: 900_000,
    // The server fails a request whose sampled reply it cannot parse. One that it refuses, it refuses again.
    retry: 1,
    reporters: "verbose",
  },
});
