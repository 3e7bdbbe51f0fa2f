// The page that one engine runs one workload in. It answers the calls of lib/chromium.mjs.
import { callsFor } from "./calls.mjs";

const { engine, workload } = Object.fromEntries(new URLSearchParams(location.search));
const url = `/adapters/${engine}.js`;

export const calls = callsFor(
  workload,
  () => import(url),
  () => NaN,
);
