// The longer run. `npm test` takes only the folder `test`.
import { defineConfig } from "vitest/config";
import root from "../../vitest.config.mjs";

export default defineConfig({ test: { ...root.test, include: ["long/*.test.ts"], testTimeout: 600_000 } });
