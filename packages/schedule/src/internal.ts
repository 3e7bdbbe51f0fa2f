export { Call } from "./call.js";
export { chooseLayouts } from "./layout.js";
export { tensorRules } from "./rules/apply.js";
export { scheduleWith } from "./schedule.js";
