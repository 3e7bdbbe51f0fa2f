export { type OpenOptions, openTrace } from "./open.js";
