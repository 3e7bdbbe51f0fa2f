export { Call } from "./call.js";
export { chooseLayouts } from "./layout.js";
export { scheduleWith } from "./schedule.js";
