// The command line.
import { parseArgs } from "node:util";
import { native } from "@weft/runtime-native";
import { webgpu } from "@weft/runtime-webgpu";
import { setDefaultDevice } from "@weft/tensor";

const USAGE = "usage: npm start -- [--device wasm|webgpu|native] [--steps 20]";

/** Sets the default device. `steps` asks for the losses of so many first steps, in place of a whole run. */
export async function readOptions(): Promise<{ steps?: number }> {
  try {
    const { device = "wasm", steps } = parseArgs({
      // pnpm passes on the "--" that npm needs.
      args: process.argv.slice(2).filter((arg) => arg !== "--"),
      options: { device: { type: "string" }, steps: { type: "string" } },
    }).values;
    if (!["wasm", "webgpu", "native"].includes(device)) throw new Error(`there is no device ${device}`);
    if (steps !== undefined && !/^[1-9]\d*$/.test(steps)) throw new Error("--steps must be a positive whole number");
    if (device === "webgpu") {
      const gpu = await webgpu();
      setDefaultDevice(gpu);
      console.log(`device: webgpu (${gpu.adapter})`);
    }
    if (device === "native") {
      setDefaultDevice(await native());
      console.log("device: native");
    }
    return steps ? { steps: Number(steps) } : {};
  } catch (error) {
    console.error(`${error instanceof Error ? error.message : error}\n${USAGE}`);
    return process.exit(2);
  }
}
