// Installs the workspace and the peers, and builds weft. Each step is quick when there is nothing to do.
import { spawnSync } from "node:child_process";

const STEPS = [
  "pnpm install --prod=false",
  "pnpm --dir bench install",
  "pnpm run build --filter=@weft/onnx --filter=@weft/sparse --filter=@weft/runtime-webgpu --filter=@weft/runtime-webgl --filter=@weft/runtime-native",
];

for (const step of STEPS) {
  // Their output goes to stderr, to keep it out of --json.
  const { status } = spawnSync(step, { cwd: new URL("..", import.meta.url), shell: true, stdio: ["inherit", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}
