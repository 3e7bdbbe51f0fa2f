// The app as one file from esbuild, which builds no workers.
import { report } from "./report.js";

// If this file is ever started as a worker, the page hears of it.
const channel = new BroadcastChannel("started");
let copies = 0;
channel.onmessage = () => copies++;
channel.postMessage("");

globalThis.run = async (attempts) => ({ page: await report(attempts), copies });
