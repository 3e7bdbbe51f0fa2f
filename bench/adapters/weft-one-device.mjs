// What weft-two-devices.mjs is compared with: one device of one thread, with nothing sharded.
import { wasm } from "@weft/runtime-wasm";
import { weftWorkloads } from "./support/weft.mjs";

export const info = { kind: "sharding", warmUpMs: 2000 };
export default { cnn_train: weftWorkloads(await wasm({ threads: 1 })).cnn_train };
