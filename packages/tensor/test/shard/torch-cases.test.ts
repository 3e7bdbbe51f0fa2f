// PyTorch's recorded calls, with every tensor argument split.
import { reference } from "@weft/codegen";
import * as weft from "@weft/tensor";
import { describeShardedCases } from "./torch-cases.ts";

describeShardedCases([await reference(), await reference()], { method: weft.Tensor.prototype, function: weft });
