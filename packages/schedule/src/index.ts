export type { Graph, Plan, PlannedBuffer, Step } from "./plan.js";
export { schedule } from "./schedule.js";
