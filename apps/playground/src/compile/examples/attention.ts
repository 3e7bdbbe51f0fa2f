import type { Tensor } from "@weft/tensor";
import { input } from "./input.js";

export default (): Tensor => {
  const [query, key, value] = [input([32, 16]), input([32, 16]), input([32, 16])];
  const scores = query.matmul(key.transpose(0, 1)).mul(0.25);
  return scores.softmax(1).matmul(value);
};
