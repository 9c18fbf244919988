import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Only a hang should reach this. Tests that start threads and processes share two cores in CI.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The built package runs as Node would run it, since its workers must load the same files.
    server: { deps: { external: [/\/dist\//] } },
  },
});
