import { wasm } from "@weft/runtime-wasm";
import * as weft from "@weft/tensor";
import { describeDynamicCases } from "./sweep.js";

describeDynamicCases(() => wasm({ threads: 1 }), { method: weft.Tensor.prototype, function: weft }, { isSample: true });
