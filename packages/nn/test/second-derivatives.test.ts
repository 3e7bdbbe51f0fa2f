import { F } from "@weft/nn";
import { testSecondDerivatives } from "../../tensor/test/torch-cases/second-derivatives.js";

testSecondDerivatives({ functional: F });
