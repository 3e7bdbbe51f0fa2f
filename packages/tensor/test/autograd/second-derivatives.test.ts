import * as weft from "@weft/tensor";
import { testSecondDerivatives } from "../torch-cases/second-derivatives.js";

testSecondDerivatives({ method: weft.Tensor.prototype, function: weft });
