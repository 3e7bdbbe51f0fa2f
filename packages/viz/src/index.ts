export { type PageOptions, traceToHtml } from "./html.js";
