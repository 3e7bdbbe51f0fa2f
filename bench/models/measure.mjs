// Times the real models beside onnxruntime-web, and checks weft's results against its.
import { existsSync } from "node:fs";
import { maxError } from "../lib/check.mjs";
import { answerOf } from "../lib/engine.mjs";
import { exportModel } from "../lib/exported.mjs";
import { digits, markdown } from "../lib/report.mjs";
import { device, median } from "../lib/util.mjs";
import { jobFor, models } from "./list.mjs";

const TOLERANCE = 1e-3;

const turn = (engine, name, path, threads, { task, browser }) =>
  browser
    ? browser.timeTurn(jobFor(engine, name, path), threads)
    : answerOf(new URL("./child.mjs", import.meta.url), [engine, name, task, path], threads);

/** One less the cosine of the angle between two vectors. */
function cosineDistance(got, want) {
  const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
  return 1 - dot(got, want) / Math.sqrt(dot(got, got) * dot(want, want));
}

/**
 * The greatest error in any output of any call, over that output's largest element in that call. In a quantised model one
 * rounding that falls the other way moves many elements, so its outputs are compared as wholes.
 */
function errorOf({ results }, reference, isQuantized) {
  const distance = (got, want) =>
    want.length === 0 ? 0 : isQuantized ? cosineDistance(got, want) : maxError(got, want);
  const errors = reference.results.flatMap((outputs, call) =>
    Object.entries(outputs).map(([key, want]) =>
      results[call][key]?.length === want.length ? distance(results[call][key], want) : Infinity,
    ),
  );
  return Math.max(...errors);
}

async function measureOne(name, paths, threads, rounds, how) {
  const engines = ["weft", ...Object.keys(paths), "ort-web"];
  const turns = Object.fromEntries(engines.map((engine) => [engine, []]));
  for (let round = 0; round < rounds; round++) {
    for (const engine of round % 2 ? engines.toReversed() : engines)
      turns[engine].push(await turn(engine, name, paths[engine] ?? models[name].path, threads, how));
  }
  const own = [...turns.weft, ...(turns.exported ?? [])];
  const relativeError = Math.max(...own.map((each) => errorOf(each, turns["ort-web"][0], models[name].isQuantized)));
  if (!(relativeError <= TOLERANCE)) throw new Error(`wrong result: relative error ${relativeError.toPrecision(2)}`);
  const summaries = engines.map((engine) => [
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
export async function measureModels(names, threadCounts, rounds, { task = "time", browser } = {}) {
  const rows = [];
  for (const name of names) {
    await models[name].prepare?.();
    if (!existsSync(models[name].path)) {
      rows.push({ name, skipped: `${models[name].path} is missing; BENCH_MODELS names its folder` });
      continue;
    }
    const paths = device === "wasm" ? { exported: exportModel(name, models[name]) } : {};
    for (const threads of threadCounts) {
      const result = await measureOne(name, paths, threads, rounds, { task, browser }).catch((error) => ({
        error: error.message,
      }));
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
  const columns = ["weft", "exported", "ort-web", "ort-web/weft", "ort-web/exported"];
  const heads = ["first result", "steady"].flatMap((what) => columns.with(0, `${what}: weft`));
  const lines = rows
    .filter(({ weft }) => weft)
    .map((row) => [
      row.name,
      String(row.threads),
      ...["firstMs", "medianMs"].flatMap((key) => [
        ...["weft", "exported", "ort-web"].map((engine) => (row[engine] ? digits(row[engine][key]) : "-")),
        ...["weft", "exported"].map((engine) =>
          row[engine] ? (row["ort-web"][key] / row[engine][key]).toFixed(2) : "-",
        ),
      ]),
      row.relativeError.toExponential(1),
    ]);
  return ["", markdown([["ms: median", "threads", ...heads, "error"], ...lines]), ...problemsOf(rows)];
}
