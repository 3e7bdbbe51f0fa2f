// Times the sparse products beside their peers, and checks their results against those.

import { answerOf } from "../lib/engine.mjs";
import { digits, markdown } from "../lib/report.mjs";
import { products } from "./list.mjs";

const TOLERANCE = 1e-4;
const PEERS = { loop: "JavaScript CSR loop", dense: "weft, dense" };

async function measureOne(name, threads, rounds) {
  const result = await answerOf(new URL("./child.mjs", import.meta.url), [name, rounds], threads);
  if (result.relativeError <= TOLERANCE) return { ...result, ratio: result.peerMs / result.sparseMs };
  throw new Error(`wrong result: relative error ${result.relativeError.toPrecision(2)}`);
}

/** A row for each product. */
export async function measureSparse(names, threads, rounds) {
  const rows = [];
  for (const name of names) {
    const result = await measureOne(name, threads, rounds).catch((error) => ({ error: error.message }));
    rows.push({ name, peer: products[name].peer, ...result });
    console.error(`${name}: done`);
  }
  return rows;
}

/** The lines of the table. */
export function formatSparse(rows) {
  if (rows.length === 0) return [];
  const lines = rows
    .filter(({ error }) => !error)
    .map(({ name, sparseMs, peer, peerMs, ratio, peakMiB, relativeError }) => [
      name,
      digits(sparseMs),
      PEERS[peer],
      digits(peerMs),
      ratio.toFixed(2),
      digits(peakMiB),
      relativeError.toExponential(1),
    ]);
  const heads = ["ms: median", "sparse", "peer", "its time", "peer/sparse", "process's peak MiB", "error"];
  const failures = rows.flatMap(({ name, error }) => (error ? `FAIL ${name}: ${error}` : []));
  return ["", markdown([heads, ...lines]), ...failures];
}
