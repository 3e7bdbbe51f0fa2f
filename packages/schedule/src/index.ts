export type { Graph, Plan, PlannedBuffer, PlannedLoop, Step } from "./plan.js";
export { schedule } from "./schedule.js";
