// The app's own worker.
import { report } from "./report.js";

addEventListener("message", async ({ data }) => postMessage(await report(data).catch(String)));
