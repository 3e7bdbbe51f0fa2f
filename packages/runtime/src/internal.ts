export {
  type Formula,
  geometryFor,
  type LaunchFormulas,
  SIZE_OPS,
  type SizeFormula,
  sizesFor,
  type Variables,
} from "./formulas.js";
export { nextTask } from "./next-task.js";
