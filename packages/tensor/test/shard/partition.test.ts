// Partitioning and staging, as passes on a function, against the oracle. No device takes part.

import { partition, stagesFor } from "@weft/tensor/internal";
import { evaluate, print, UOp } from "@weft/uop";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chooser, randomProgram } from "../../../schedule/test/support/random-programs.ts";

const DEVICES = 3;
const product = (sizes) => sizes.reduce((a, b) => a * b, 1);
// Sums of nothing but -0 may come out with either sign.
const unsigned = (values) => [values].flat().map((value) => (value === 0 ? 0 : value));
const baseOf = (node) => (node.op === "RESHAPE" ? baseOf(node.src[0]) : node);

/** The columns that each device has, if the shape is split at random. */
function randomColumns(shape, { below }) {
  if (shape.length === 0 || shape.includes(0) || below(4) === 0) return undefined;
  const axis = below(shape.length);
  const [first, second] = [below(shape[axis] + 1), below(shape[axis] + 1)].sort((a, b) => a - b);
  const sizes = [first, second - first, shape[axis] - second];
  return { rows: product(shape.slice(0, axis)), widths: sizes.map((size) => size * product(shape.slice(axis + 1))) };
}

function partOf(elements, columns, device) {
  if (!columns) return elements;
  const start = columns.widths.slice(0, device).reduce((a, b) => a + b, 0);
  const width = elements.length / columns.rows;
  return elements.filter((_, i) => i % width >= start && i % width < start + columns.widths[device]);
}

function columnsOf(shape, layout) {
  if (layout === "whole") return undefined;
  const inner = product(shape.slice(layout.axis + 1));
  return { rows: product(shape.slice(0, layout.axis)), widths: layout.sizes.map((size) => size * inner) };
}

/** Runs the stages in the oracle. A device sees only its own memory and what it is sent. */
function runStages(stages, memories) {
  let mail = new Map();
  for (const stage of stages) {
    const sent = new Map();
    for (const { device, receives, fn, inputs, results, sends, ends } of stage) {
      const memory = memories[device];
      for (const { value, from } of receives) memory.set(value, mail.get(from));
      const bindings = Object.fromEntries(fn.inputs.map(({ arg }, i) => [arg.name, memory.get(inputs[i])]));
      for (const [i, result] of results.entries()) memory.set(result, [evaluate(fn.outputs[i], bindings)].flat());
      for (const value of sends) sent.set(value, memory.get(value));
      for (const value of ends) memory.delete(value);
    }
    mail = sent;
  }
}

test("the parts of a partitioned function, whole or in stages, are the parts of its value", () => {
  let exchanges = 0;
  const agrees = fc.property(chooser, (choices) => {
    const { graph, bindings } = randomProgram(choices);
    const columns = graph.inputs.map(({ shape }) => randomColumns(shape, choices));
    const { inputs, outputs } = partition(graph, columns, DEVICES, 0);
    const memories = Array.from({ length: DEVICES }, () => new Map());
    const parts = {};
    for (const [i, { values }] of inputs.entries()) {
      const elements = [bindings[graph.inputs[i].arg.name]].flatMap((data) => (data.length >= 0 ? [...data] : data));
      for (const [device, part] of values.entries()) {
        if (!part) continue;
        parts[part.arg.name] = partOf(elements, columns[i], device);
        memories[device].set(part, parts[part.arg.name]);
      }
    }
    const results = outputs.flatMap(({ values }) => values.filter((part) => part instanceof UOp).map(baseOf));
    const stages = stagesFor(results, DEVICES);
    exchanges += Math.max(stages.length - 1, 0);
    runStages(stages, memories);
    for (const [i, { layout, values }] of outputs.entries()) {
      const output = graph.outputs[i];
      const whole = unsigned(evaluate(output, bindings));
      for (const [device, part] of values.entries()) {
        const wanted = partOf(whole, columnsOf(output.shape, layout), device);
        expect(part ? unsigned(evaluate(part, parts)) : [], print(output)).toEqual(wanted);
        expect(part ? unsigned(memories[device].get(baseOf(part))) : [], print(output)).toEqual(wanted);
      }
    }
  });
  fc.assert(agrees, { seed: Number(process.env.WEFT_SEED ?? 1), numRuns: Number(process.env.WEFT_RUNS ?? 60) });
  expect(exchanges).toBeGreaterThan(20);
});
