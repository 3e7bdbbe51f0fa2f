export { Call } from "./call.js";
export { splitConstants } from "./constants.js";
export { chooseLayouts } from "./layout.js";
export { type FoldedPlan, scheduleForReuse } from "./reuse.js";
export { algorithmRules, blockRules, processorRules, recognitionRules, tensorRules } from "./rules/apply.js";
export { scheduleWith } from "./schedule.js";
