// Writes the API reference from the built packages: `pnpm docs:api`.
import { writeApi } from "../src/api.mjs";
import { ROOT } from "../src/workspace.mjs";

writeApi(ROOT);
