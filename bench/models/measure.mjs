// Times the real models beside onnxruntime-web, and checks weft's results against its.
import { existsSync } from "node:fs";
import { maxError } from "../lib/check.mjs";
import { answerOf } from "../lib/engine.mjs";
import { digits, markdown } from "../lib/report.mjs";
import { median } from "../lib/util.mjs";
import { models } from "./list.mjs";

const ENGINES = ["weft", "ort-web"];
const TOLERANCE = 1e-3;

const turn = (engine, name, threads, task) =>
  answerOf(new URL("./child.mjs", import.meta.url), [engine, name, task], threads);

/** The greatest error in any output of any call, over that output's largest element in that call. */
function errorOf({ results }, reference) {
  const errors = reference.results.flatMap((outputs, call) =>
    Object.entries(outputs).map(([key, want]) =>
      results[call][key]?.length === want.length ? maxError(results[call][key], want) : Infinity,
    ),
  );
  return Math.max(...errors);
}

async function measureOne(name, threads, rounds, task) {
  const turns = { weft: [], "ort-web": [] };
  for (let round = 0; round < rounds; round++) {
    for (const engine of round % 2 ? ENGINES.toReversed() : ENGINES)
      turns[engine].push(await turn(engine, name, threads, task));
  }
  const relativeError = Math.max(...turns.weft.map((each) => errorOf(each, turns["ort-web"][0])));
  if (!(relativeError <= TOLERANCE)) throw new Error(`wrong result: relative error ${relativeError.toPrecision(2)}`);
  const summaries = ENGINES.map((engine) => [
    engine,
    {
      firstMs: median(turns[engine].map(({ firstMs }) => firstMs)),
      medianMs: median(turns[engine].flatMap(({ times }) => times)),
      right: turns[engine][0].right,
    },
  ]);
  return { relativeError, ...Object.fromEntries(summaries) };
}

/** A row for each model on each number of threads. The task "check" compares results and times nothing. */
export async function measureModels(names, threadCounts, rounds, task = "time") {
  const rows = [];
  for (const name of names) {
    if (!existsSync(models[name].path)) {
      rows.push({ name, skipped: `${models[name].path} is missing; BENCH_MODELS names its folder` });
      continue;
    }
    for (const threads of threadCounts) {
      const result = await measureOne(name, threads, rounds, task).catch((error) => ({ error: error.message }));
      rows.push({ name, threads, ...result });
    }
    console.error(`${name}: done`);
  }
  return rows;
}

/** A line for each row that has no result. */
export const problemsOf = (rows) =>
  rows.flatMap(({ name, error, skipped }) =>
    error ? `FAIL ${name}: ${error}` : skipped ? `SKIPPED ${name}: ${skipped}` : [],
  );

/** The lines of the table. */
export function formatModels(rows) {
  if (rows.length === 0) return [];
  const heads = ["first result: weft", "ort-web", "ort-web/weft", "steady: weft", "ort-web", "ort-web/weft"];
  const lines = rows
    .filter(({ weft }) => weft)
    .map((row) => [
      row.name,
      String(row.threads),
      ...["firstMs", "medianMs"].flatMap((key) => [
        digits(row.weft[key]),
        digits(row["ort-web"][key]),
        (row["ort-web"][key] / row.weft[key]).toFixed(2),
      ]),
      row.relativeError.toExponential(1),
    ]);
  return ["", markdown([["ms: median", "threads", ...heads, "error"], ...lines]), ...problemsOf(rows)];
}
