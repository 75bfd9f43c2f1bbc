import { defineConfig } from 'vitest/config';

// Generous on purpose: tests wait for conditions, and a timeout only ends one that will never come.
const patience = { testTimeout: 300_000, hookTimeout: 300_000 };
const withTemporal = { ...patience, globalSetup: ['test/support/global-setup.ts'] };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], isolate: false, ...patience } },
      { test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], ...withTemporal } },
      { test: { name: 'services', include: ['test/services/**/*.test.ts'], ...withTemporal } },
    ],
  },
});
