// The script of a driver in Node. Nothing imports it.
/// <reference types="node" />
import { parentPort } from "node:worker_threads";
import { obey } from "./obey.js";

parentPort?.on(
  "message",
  obey((report) => parentPort?.postMessage(report)),
);
