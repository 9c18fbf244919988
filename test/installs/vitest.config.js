import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/installs/*.install.ts"],
    globalSetup: "test/installs/setup.ts",
    fileParallelism: false,
    reporters: "verbose",
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
