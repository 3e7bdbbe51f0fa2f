import type { Tensor } from "@weft/tensor";
import { input } from "./input.js";

export default (): Tensor => {
  const x = input([64, 100]);
  const powers = x.sub(x.amax(1, { keepdim: true })).exp();
  return powers.div(powers.sum(1, { keepdim: true }));
};
