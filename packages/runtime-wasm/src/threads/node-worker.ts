// The script of a worker in Node. Nothing imports it.
/// <reference types="node" />
import { parentPort } from "node:worker_threads";
import { serve } from "./serve.js";

parentPort?.on("message", serve());
